"""The words that headers are made of, in the languages that dictionaries are written in.

A header is read as a set of meanings: `COLUMN_NAME`, "Nom du champ" and "Feldname" are all
{column, name}. A single word that is not listed here adds the meaning `other`. A header with
several such words has no meanings.
"""

import re
import unicodedata
from functools import lru_cache

_WORDS = {
    "table": """table tables tbl tab entity entities ent dataset datasets datatable file files
        datafile view relation sheet worksheet memname tabelle tabellen datei tabla tablas archivo
        fichero tabela tabeli arquivo tabella tabel tabell taulu taulun bestand fichier entidad
        entite tabulka tablo テーブル ファイル 表 테이블 таблица таблицы""",
    "group": "form crf instrument domain module object register registry formular formulaire",
    "column": """column columns col field fields fld variable variables var attribute attributes
        attr att element elements dataitem
        spalte spalten feld attribut variablen merkmal colonne champ
        columna campo coluna variavel atributo colonna variabile kolom veld variabele kolonne felt
        variabel kolumn falt sarake sarakkeen kentta muuttuja muuttujan kolumna kolumny pole pola
        zmienna zmiennej sloupec sutun カラム 列 項目 フィールド 変数 字段 变量 컬럼 칼럼 변수 항목
        필드 поле поля столбец столбца""",
    "item": "item items property header parameter rubrique concept",
    "name": """name names nm nom nombre nome naam navn namn nimi nazwa nazev adi 名 名称 명 이름 имя
        название""",
    "physical": """physical technical db database sql system sas short oracle postgres postgresql
        rdbms dbms mysql mssql snowflake technischer 物理 영문""",
    "label": """label labels title caption logical business display friendly long full question
        text libelle intitule etiqueta rotulo etichetta bezeichnung etikett etykieta ラベル 論理
        한글""",
    "description": """description descriptions desc descr descrip definition definitions def meaning
        means explanation documentation
        beschreibung bedeutung erlauterung erklarung descriptif
        signification descripcion definicion significado descricao definicao descrizione definizione
        omschrijving beschrijving definitie beskrivelse beskrivning kuvaus selite opis popis
        aciklama 説明 概要 定義 内容 描述 说明 설명 정의 описание""",
    "note": """comment comments note notes remark remarks detail details info information content
        contents purpose summary kommentar bemerkung bemerkungen inhalt commentaire commentaires
        remarque comentario comentarios observaciones commento toelichting opmerking uwagi 備考
        コメント 备注 注释 비고 комментарий""",
    "type": """type types datatype dtype typ datentyp tipo datatyp gegevenstype tyyppi tietotyyppi
        型 タイプ 类型 타입 유형 тип""",
    "format": "format formato formaat storage 形式",
    "schema": "schema owner library libname esquema スキーマ",
    "key": """key keys constraint constraints schlussel cle clef clave llave chave chiave sleutel
        nogle nyckel avain klucz キー 键 키 ключ""",
    "primary": """pk primary primar primaire primaria primario primaer glowny 主 기본 первичный""",
    "foreign": """fk foreign references reference referenced referencing ref refs refers links link
        linked joins related parent lookup fremd etrangere foranea estrangeira esterna obcy
        外部 外 외래 внешний""",
    "value": """value values level levels category categories choice choices option options response
        responses answer wert werte auspragung valeur valeurs modalite modalites valor valores
        valore waarde vaerdi varde wartosc 値 값""",
    "code": "code codes coded coding kode kod codigo codice koodi コード 코드",
    "id": "id identifier mnemonic",
    "example": "example examples sample samples beispiel exemple ejemplo exemplo esempio 例",
    "detail": """length len size width precision scale null nulls nullable required mandatory
        optional default position ordinal order no nr number seq unit units max maximum min
        character lange longueur longitud 桁数 長さ""",
    "source": "source sources src origin original native raw quell quelle origen bron",
    "target": "target tgt destination dest omop cdm ziel cible destino doel",
    # Words that change nothing.
    "": """data is of the in a an and or to from s y n yes flag de du des la le l del della di da do
        dos dato datos dados donnee donnees daten danych van english en allowed valid possible
        permitted permissible list what it データ 数据 데이터 данных""",
}


def plain(text: str) -> str:
    """Normalise text for comparison: no case, accents, spaces or punctuation."""
    text = unicodedata.normalize("NFKD", text).casefold()
    text = text.replace("ø", "o").replace("æ", "ae").replace("ł", "l")
    return "".join(letter for letter in text if letter.isalnum())


_MEANING = {plain(word): meaning for meaning, words in _WORDS.items() for word in words.split()}
_LONGEST = max(map(len, _MEANING))
_WORD = re.compile(r"[^\W_]+")
_ASIDE = re.compile(r"(?<=.)[(\[（].*?[)\]）]")  # noqa: RUF001


@lru_cache(maxsize=4096)
def meanings(header: str) -> frozenset[str]:
    """Return the meanings of a header's words, trying it whole, then without bracketed text."""
    if len(header) > 80:
        return frozenset()
    bare = _ASIDE.sub("", header)
    found = _split(plain(header)) or _split(plain(bare))
    if found is None:
        words = [_split(plain(word)) for word in _WORD.findall(bare)]
        if words.count(None) == 1 and 1 < len(words) < 5:
            found = frozenset({"other"}).union(*filter(None, words))
    return (found or frozenset()) - {""}


def known_meanings(header: str) -> frozenset[str]:
    """The meanings of a header's known words, however many of its words are unknown.

    >>> sorted(known_meanings("Acme Health table"))
    ['table']
    """
    words = (_split(plain(word)) or () for word in _WORD.findall(header[:80]))
    return meanings(header).union(*words) - {"", "other"}


def is_understood(header: str) -> bool:
    """Whether every word of a header is listed here."""
    return bool(found := meanings(header)) and "other" not in found


@lru_cache(maxsize=4096)
def _split(letters: str) -> frozenset[str] | None:
    """The meanings of the words that spell `letters`, longest first; None where none do."""
    if not letters:
        return frozenset()
    for end in range(min(len(letters), _LONGEST), 0, -1):
        meaning = _MEANING.get(letters[:end])
        if meaning is not None and (rest := _split(letters[end:])) is not None:
            return rest | {meaning}
    return None
