import subprocess
import sys

SCRIPT = """
from farout.cli.starting import prepare_process
prepare_process()
import dataclasses, pickle, pytest
from farout.tables.layout import Column
column = Column("price", role="measure")
assert repr(column).startswith("Column(name='price', role='measure', levels=()")
assert {column} == {pickle.loads(pickle.dumps(column))} != {dataclasses.replace(column, name="x")}
with pytest.raises(dataclasses.FrozenInstanceError):
    column.name = "cost"
with pytest.raises(TypeError, match="role"):
    Column("price")
"""


def test_dataclasses_behave_as_ever_in_a_process_that_compiles_them_late():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
