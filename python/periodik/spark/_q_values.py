"""Benjamini and Hochberg's adjustment, for more p-values than one machine should sort."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql

from ._plan import quoted

# Each band of p-values is ranked on its own. There are under 50,000, down to the least p.
_BANDS_PER_E_FOLD = 64
_LEAST_P = 1e-300


def with_q_values(results: DataFrame, p_value: str, q_value: str) -> DataFrame:
    """Fills the column `q_value`: the least p * count / rank at or above each row's p."""
    names = results.columns
    # Without the cache, each use below would scan every series again.
    rows = results.select([sql.col(quoted(n, results)).alias(f"c{k}") for k, n in enumerate(names)])
    rows = rows.withColumn("p", sql.col(f"c{names.index(p_value)}")).persist()

    p = sql.col("p")
    band = sql.floor(sql.log(sql.greatest(p, sql.lit(_LEAST_P))) * _BANDS_PER_E_FOLD)
    distinct = rows.where(p.isNotNull()).groupBy("p").count().withColumn("band", band)
    bands = Window.partitionBy(sql.lit(0))
    sizes = distinct.groupBy("band").agg(sql.sum("count").alias("size"))
    starts = sizes.select(
        "band",
        (sql.sum("size").over(bands.orderBy("band")) - sql.col("size")).alias("before"),
        sql.sum("size").over(bands).alias("total"),
    )

    within = Window.partitionBy("band")
    rank = sql.col("before") + sql.sum("count").over(within.orderBy("p"))
    raw = distinct.join(sql.broadcast(starts), "band").select(
        "band", "p", (p * (sql.col("total") / rank)).alias("raw")
    )
    higher = bands.orderBy(sql.desc("band")).rowsBetween(Window.unboundedPreceding, -1)
    floors = raw.groupBy("band").agg(sql.min("raw").alias("least"))
    floors = floors.select("band", sql.min("least").over(higher).alias("above"))
    least = sql.least(sql.min("raw").over(within.orderBy(p.desc())), "above", sql.lit(1.0))
    adjusted = raw.join(sql.broadcast(floors), "band").select("p", least.alias("q"))

    columns = ["q" if name == q_value else f"c{k}" for k, name in enumerate(names)]
    return rows.join(adjusted, "p", "left").select(columns).toDF(*names)
