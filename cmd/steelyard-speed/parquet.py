"""Write ChartQA as a parquet file in the hub's layout.

Usage: parquet.py TARGET SPLIT_DIR

It reads the authors' layout, and leaves out the questions that have no chart.
"""

import importlib
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

arrow: Any = importlib.import_module("pyarrow")  # it ships no type information
parquet: Any = importlib.import_module("pyarrow.parquet")

Row = dict[str, Any]
GROUP_ROWS = 100


def read_split(split: Path) -> Iterator[Row]:
    for author in ("human", "augmented"):
        for entry in json.loads((split / f"test_{author}.json").read_bytes()):
            chart = split / "png" / entry["imgname"]
            if chart.is_file():
                yield {
                    "type": f"{author}_test",
                    "question": entry["query"],
                    "answer": entry["label"],
                    "image": {"bytes": chart.read_bytes(), "path": None},
                }


def write(target: Path, rows: Iterator[Row]) -> None:
    image = arrow.struct({"bytes": arrow.binary(), "path": arrow.string()})
    fields = dict.fromkeys(("type", "question", "answer"), arrow.string()) | {"image": image}
    hint = {"info": {"features": {"image": {"_type": "Image"}}}}
    schema = arrow.schema(fields, metadata={"huggingface": json.dumps(hint)})
    target.parent.mkdir(parents=True, exist_ok=True)
    with parquet.ParquetWriter(target, schema) as writer:
        while group := list(itertools.islice(rows, GROUP_ROWS)):
            writer.write_table(arrow.Table.from_pylist(group, schema))


if __name__ == "__main__":
    write(Path(sys.argv[1]), read_split(Path(sys.argv[2])))
