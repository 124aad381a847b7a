package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/arrowfit/arrowfit/internal/testkit"
)

// Each script writes a table with 30 live rows and some dead ones, and prints the path to export.
const (
	writeDeltaTable = `
import deltalake, pyarrow as pa
for row_count in 20, 30:
    deltalake.write_deltalake("table", pa.table({"x": range(row_count), "s": ["a"] * row_count}), mode="overwrite")
print("table")
`
	writeIcebergTable = `
import os, pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog
catalog = SqlCatalog("test", uri="sqlite:///catalog.db", warehouse=os.getcwd())
catalog.create_namespace("test")
rows = pa.table({"x": range(30)})
table = catalog.create_table("test.table", rows.schema, location=os.path.abspath("table"))
table.append(rows[:20])
table.overwrite(rows)
print(table.metadata_location)
`
	writeStreamingOutput = `
import glob, shutil
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.range(30).write.parquet("source")
writer = spark.readStream.schema("id long").parquet("source").writeStream.trigger(availableNow=True)
writer.start("table", "parquet", checkpointLocation="checkpoint").awaitTermination()
shutil.copy(glob.glob("table/part-*")[0], "table/part-uncommitted.parquet")
print("table")
`
)

func TestLakeRecipesExportOnlyLiveRows(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(testkit.Root(), "docs", "lakes.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ heading, pythonVariable, writeScript, refusal string }{
		{"Delta Lake", "ARROWFIT_PYTHON", writeDeltaTable, ""},
		{"Iceberg", "ARROWFIT_ICEBERG_PYTHON", writeIcebergTable, "an Iceberg table"},
		{"Spark streaming", "ARROWFIT_PYTHON", writeStreamingOutput, "a Spark streaming query"},
	} {
		t.Run(test.heading, func(t *testing.T) {
			python := os.Getenv(test.pythonVariable)
			if python == "" {
				t.Skipf("set %s to run this recipe", test.pythonVariable)
			}
			recipe := regexp.MustCompile("(?s)### " + test.heading + ".*?```python\n(.*?)```").FindSubmatch(manual)
			if recipe == nil {
				t.Fatal("docs/lakes.md has no such recipe")
			}
			s := newShell(t)
			s.env = append(s.env,
				"JAVA_HOME="+filepath.Join(filepath.Dir(python), "..", "lib", "jvm"),
				"PYSPARK_PYTHON="+python,
				"SPARK_LOCAL_IP=127.0.0.1",
				"PYSPARK_SUBMIT_ARGS=--master local[1] --conf spark.ui.enabled=false --driver-java-options -XX:TieredStopAtLevel=1 pyspark-shell",
			)
			s.write("write.py", test.writeScript)
			s.write("export.py", string(recipe[1]))
			summary := s.runJSON("path=$(" + python + " write.py); " + python + ` export.py "$path" | arrowfit inspect -`)
			if summary["rows"] != 30.0 {
				t.Errorf("the recipe gave %v rows, expected 30", summary["rows"])
			}
			if test.refusal != "" {
				s.fail("arrowfit inspect table", 1, test.refusal)
			}
		})
	}
}
