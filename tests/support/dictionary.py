"""Tables described by SAP's dictionary, stored as SAP would store them."""

from dataclasses import dataclass

from tests.support.databases import Source, quoted

DICTIONARY_TABLES = {
    "DD02L": ["TABNAME", "AS4LOCAL", "TABCLASS", "SQLTAB", "VIEWREF"],
    "DD02T": ["TABNAME", "DDLANGUAGE", "AS4LOCAL", "DDTEXT"],
    "DD03L": [
        *("TABNAME", "FIELDNAME", "AS4LOCAL", "POSITION", "KEYFLAG"),
        *("ROLLNAME", "DOMNAME", "DATATYPE", "LENG", "DECIMALS"),
    ],
    "DD04T": ["ROLLNAME", "DDLANGUAGE", "AS4LOCAL", "DDTEXT"],
}


@dataclass(frozen=True)
class Field:
    name: str
    data_type: str
    length: int = 0
    decimals: int = 0
    key: bool = False
    domain: str = " "

    def column_type(self, source: Source) -> str:
        if self.data_type in ("DEC", "CURR", "QUAN"):
            return f"decimal({self.length},{self.decimals})"
        others = {"RAW": source.binary_type, "INT4": "integer", "FLTP": "double precision"}
        return others.get(self.data_type, f"varchar({self.length})")

    def dictionary_row(self, table: str, position: int, state: str = "A") -> list[str]:
        """This field in DD03L. Its data element has the field's own name."""
        identity = [table, self.name, state, f"{position:04}", "X" if self.key else " "]
        return [*identity, self.name, self.domain, self.data_type, f"{self.length:06}", f"{self.decimals:06}"]


CLIENT = Field("MANDT", "CLNT", 3, key=True)
DOCUMENT = Field("BELNR", "CHAR", 10, key=True)


def create_sap_table(
    source: Source,
    name: str,
    fields: list[Field],
    *,
    table_class: str = "TRANSP",
    stored_in: str = " ",
    replaced_by: str = " ",
) -> None:
    """Makes the table and its dictionary entries. The table gets no primary key: only the dictionary knows it."""
    for table, columns in DICTIONARY_TABLES.items():
        definition = ", ".join(f"{quoted(column)} varchar(60)" for column in columns)
        source.execute(f"CREATE TABLE IF NOT EXISTS {quoted(table)} ({definition})")
    source.insert("DD02L", [(name, "A", table_class, stored_in, replaced_by)])
    source.insert("DD03L", [field.dictionary_row(name, position) for position, field in enumerate(fields, start=1)])
    stored = [field for field in fields if not field.name.startswith(".")]
    definition = ", ".join(f"{quoted(field.name)} {field.column_type(source)}" for field in stored)
    source.execute(f"CREATE TABLE {quoted(name)} ({definition})")
