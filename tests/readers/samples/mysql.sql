-- MySQL dump 10.13
/*!40101 SET NAMES utf8mb4 */;
# It's a remark
DROP TABLE IF EXISTS `People`;
CREATE TABLE `People` (
  `Id` int(11) unsigned NOT NULL AUTO_INCREMENT COMMENT 'The person\'s number',
  `Full Name` varchar(40) CHARACTER SET latin1 DEFAULT NULL,
  `Age` enum('young','old') DEFAULT 'old',
  PRIMARY KEY (`Id`),
  UNIQUE KEY `one` (`Full Name`(10)),
  FULLTEXT KEY `words` (`Full Name`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=utf8mb4 COMMENT='All people';
LOCK TABLES `People` WRITE;
INSERT INTO `People` VALUES (1,'Zq7marker O\'Neil; CREATE TABLE Zq7marker (a int);','old');
UNLOCK TABLES;
CREATE TABLE IF NOT EXISTS `Stays` (
  `Who` int NOT NULL,
  `Key` decimal(10,2),
  KEY `by_who` (`Who`) USING BTREE,
  CONSTRAINT `fk` FOREIGN KEY (`Who`) REFERENCES `People` (`Id`) ON DELETE CASCADE
) ENGINE=InnoDB /*!50100 PARTITION BY HASH (`Who`) PARTITIONS 4 */;
DELIMITER ;;
CREATE DEFINER=`root`@`localhost` PROCEDURE `load`()
BEGIN
  SELECT 1;
  CREATE TABLE staging (a int);
END ;;
DELIMITER ;
