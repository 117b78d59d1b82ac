//! Prometheus' series as a table, with one part for each.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray, TimestampMillisecondArray};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};

use super::answer::Series;
use crate::Result;
use crate::files::read::dataset::unnamed_batch;
use crate::files::read::schema::{ID, tagged};
use crate::files::read::{FileTable, Reading, check_width};
use crate::table::Batches;

pub(crate) struct Samples {
    fields: Fields,
    pub(super) labels: Vec<String>,
    series: Vec<Series>,
}

impl Samples {
    /// The `labels` come first, and then any others that the series have.
    pub(super) fn new(series: Vec<Series>, mut labels: Vec<String>) -> Result<Self> {
        let own: BTreeSet<&String> =
            series.iter().flat_map(|series| series.labels.keys()).collect();
        check_width(own.len())?;
        let mut more: Vec<String> =
            own.into_iter().filter(|label| !labels.contains(label)).cloned().collect();
        more.sort_by_key(|label| label != "metric");
        labels.extend(more);
        let ids =
            labels.iter().map(|label| tagged(Field::new(label, DataType::Utf8, true), ID, "true"));
        let time = Field::new(
            "time",
            DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into())),
            true,
        );
        let fields = ids.chain([time, Field::new("value", DataType::Float64, true)]).collect();
        Ok(Self { fields, labels, series })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub(crate) fn batches(&self) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let schema = Arc::new(Schema::new(self.fields.clone()));
        let batch = |series: &Series| {
            let columns = (0..self.fields.len()).map(|column| self.column(series, column));
            RecordBatch::try_new(schema.clone(), columns.collect())
        };
        let batches = self.series.iter().map(batch).collect::<Result<_, _>>()?;
        Ok((schema, batches))
    }

    fn column(&self, Series { labels, points }: &Series, column: usize) -> ArrayRef {
        match self.labels.get(column).map(|label| labels.get(label)) {
            Some(text) => Arc::new(points.iter().map(|_| text).collect::<StringArray>()),
            None if column == self.labels.len() => {
                let millis = points.iter().map(|point| point.millis());
                Arc::new(TimestampMillisecondArray::from_iter_values(millis).with_timezone("UTC"))
            }
            None => Arc::new(Float64Array::from_iter_values(points.iter().map(|point| point.1))),
        }
    }
}

impl FileTable for Samples {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn part_rows(&self) -> Vec<Option<u64>> {
        self.series.iter().map(|series| Some(series.points.len() as u64)).collect()
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        let series = &self.series[part];
        let columns = columns.iter().map(|&(column, _)| self.column(series, column)).collect();
        Ok(Box::new(std::iter::once(unnamed_batch(columns, series.points.len()))))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        format!("series {}, point {}", part + 1, row + 1)
    }
}
