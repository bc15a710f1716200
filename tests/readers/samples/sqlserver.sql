USE [Clinic]
GO
/****** Object:  Table [dbo].[People]    It's generated ******/
SET ANSI_NULLS ON
GO
CREATE TABLE [dbo].[People](
	[Id] [int] IDENTITY(1,1) NOT FOR REPLICATION NOT NULL,
	[Full Name] [nvarchar](max) COLLATE Latin1_General_CI_AS NULL,
	[Age]  AS (datediff(year,[Id],getdate())) PERSISTED,
 CONSTRAINT [PK_People] PRIMARY KEY CLUSTERED
(
	[Id] ASC
)WITH (PAD_INDEX = OFF, STATISTICS_NORECOMPUTE = OFF) ON [PRIMARY]
) ON [PRIMARY] TEXTIMAGE_ON [PRIMARY]
GO
CREATE TABLE [dbo].[Stays](
	[Who] [int] NOT NULL,
	[Key] [decimal](10, 2) NULL,
	INDEX [ByWho] NONCLUSTERED ([Who])
) ON [PRIMARY]
CREATE TABLE #scratch (a int)
GO
INSERT [dbo].[People] ([Id], [Full Name]) VALUES (1, N'Zq7marker C:\')
GO
CREATE PROCEDURE dbo.Load AS
BEGIN
	CREATE TABLE dbo.Staging (a int);
END
GO
ALTER TABLE [dbo].[Stays] ADD  CONSTRAINT [DF_Key]  DEFAULT ((0)) FOR [Key]
GO
ALTER TABLE [dbo].[Stays] ADD  DEFAULT ((0)) FOR [Who]
GO
ALTER TABLE [dbo].[Stays]  WITH CHECK ADD  CONSTRAINT [FK_Who] FOREIGN KEY([Who])
REFERENCES [dbo].[People] ([Id])
GO
ALTER TABLE [dbo].[Stays] CHECK CONSTRAINT [FK_Who]
GO
EXEC sys.sp_addextendedproperty @name=N'MS_Description', @value=N'The person''s number' , @level0type=N'SCHEMA',@level0name=N'dbo', @level1type=N'TABLE',@level1name=N'People', @level2type=N'COLUMN',@level2name=N'Id'
EXEC sp_addextendedproperty 'MS_Description', 'All people', 'SCHEMA', dbo, 'TABLE', People
GO
