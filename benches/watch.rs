//! Whether one core keeps up with a fleet at one-minute steps, and in how much memory.
//!
//! `cargo bench --bench watch -- [HOURS]`. A few series with full windows are watched for a month.
//! Their state is then copied into a fleet, which is watched for so many hours (3).

use std::error::Error;
use std::f64::consts::TAU;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use periodik::arrow::array::{
    ArrayRef, Float64Array, RecordBatch, StringArray, TimestampSecondArray,
};
use periodik::table::{ScanOptions, Watcher};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Poisson, StandardNormal};
use serde_json::Value;

#[path = "../src/allocator.rs"]
mod allocator;

type Outcome<T> = Result<T, Box<dyn Error>>;

const FEW: usize = 40;
const FLEET: usize = 10_000;
const DAY: usize = 1440;
const WINDOW: usize = 28 * DAY;
const MONTH: usize = 30 * DAY;

/// One of eight kinds of metric.
fn metric(number: usize, minutes: usize) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(number as u64);
    let mut level = 0.0;
    let value = |minute: usize| {
        let noise: f64 = rng.sample(StandardNormal);
        let day = (TAU * minute as f64 / DAY as f64).sin();
        let count = Poisson::new(30.0 + 20.0 * day).expect("it is positive").sample(&mut rng);
        level = match number % 8 {
            4 => level + noise,
            5 => level + count,
            6 if level > 300.0 => 0.0,
            6 => level + rng.random_range(5.0..25.0),
            _ => 0.0,
        };
        match number % 8 {
            0 => 50.0 + 20.0 * day + noise,
            1 => (50.0 + 20.0 * day + noise) * if minute / DAY % 7 < 5 { 1.0 } else { 0.6 },
            2 => count,
            3 => (0.3 * noise).exp(),
            // A random walk, a counter, and a collector's heap.
            4..=6 => 1000.0 + level,
            _ => 10.0 + noise + if minute % 60 < 3 { 30.0 } else { 0.0 },
        }
    };
    (0..minutes).map(value).collect()
}

fn name(number: usize) -> String {
    format!("pod-{number}")
}

/// These minutes of so many series. They began hours apart, as a real fleet's do.
fn rows(metrics: &[Vec<f64>], series: usize, minutes: Range<usize>) -> Outcome<[RecordBatch; 1]> {
    let all = minutes.flat_map(|minute| (0..series).map(move |number| (number, minute)));
    let all: Vec<_> = all.filter(|&(number, minute)| minute >= 211 * (number % FEW)).collect();
    let times = all.iter().map(|row| 1_704_067_200 + 60 * row.1 as i64);
    let values = all.iter().map(|row| metrics[row.0 % FEW][row.1]);
    let columns: [(&str, ArrayRef); 3] = [
        ("pod", Arc::new(StringArray::from_iter_values(all.iter().map(|row| name(row.0))))),
        ("time", Arc::new(TimestampSecondArray::from_iter_values(times))),
        ("value", Arc::new(Float64Array::from_iter_values(values))),
    ];
    Ok([RecordBatch::try_from_iter(columns)?])
}

/// Gives it a batch a minute. Returns the seconds that it took, and how many events came.
fn watch(
    watcher: &mut Watcher,
    metrics: &[Vec<f64>],
    minutes: Range<usize>,
) -> Outcome<(f64, usize)> {
    let (mut seconds, mut events) = (0.0, 0);
    for minute in minutes {
        let (batch, start) =
            (rows(metrics, watcher.series_count(), minute..minute + 1)?, Instant::now());
        events += watcher.update(batch[0].schema(), &batch)?.table.num_rows();
        seconds += start.elapsed().as_secs_f64();
    }
    Ok((seconds, events))
}

/// A line of Linux's account of this process.
fn memory(line: &str) -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status.lines().find_map(|text| text.strip_prefix(line)?.split_whitespace().next());
    kib.and_then(|kib| kib.parse::<u64>().ok())
        .map_or("?".into(), |kib| format!("{} MiB", kib >> 10))
}

/// Writes a state in which the few series come again and again, under new names.
fn multiply(few: &Path, fleet: &Path) -> Outcome<()> {
    let lines = fs::read_to_string(few)?;
    let mut lines = lines.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let mut out = BufWriter::new(File::create(fleet)?);
    lines[0]["series"] = FLEET.into();
    writeln!(out, "{}", lines[0])?;
    for number in 0..FLEET {
        let line = &mut lines[1 + number % FEW];
        line["id"][0] = name(number).into();
        writeln!(out, "{line}")?;
    }
    Ok(out.flush()?)
}

fn main() -> Outcome<()> {
    let hours: usize = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(3);
    let folder = tempfile::tempdir()?;
    let (few, fleet) = (folder.path().join("few"), folder.path().join("fleet"));
    let options = ScanOptions::new().id(["pod"]).time("time").threads(1);
    let (start, end) = (WINDOW + 6 * DAY, WINDOW + 6 * DAY + MONTH);
    let metrics: Vec<_> = (0..FEW).map(|number| metric(number, end + 60 * hours)).collect();

    let mut watcher = Watcher::open(&few, options.clone())?;
    for day in (0..start).step_by(DAY) {
        let batch = rows(&metrics, FEW, day..day + DAY)?;
        watcher.learn(batch[0].schema(), &batch)?;
    }
    for first in (start..end).step_by(6 * DAY) {
        let (seconds, events) = watch(&mut watcher, &metrics, first..first + 6 * DAY)?;
        watcher.save()?;
        println!(
            "{FEW} series, day {}: {:.0} ms a series a day, {events} events, state {} KiB a series, memory {}",
            (first - start) / DAY + 6,
            1000.0 * seconds / (6 * FEW) as f64,
            fs::metadata(&few)?.len() / 1024 / FEW as u64,
            memory("VmRSS:"),
        );
    }

    multiply(&few, &fleet)?;
    let mut watcher = Watcher::open(&fleet, options)?;
    let (seconds, events) = watch(&mut watcher, &metrics, end..end + 60 * hours)?;
    let saving = Instant::now();
    watcher.save()?;
    println!(
        "{FLEET} series, {hours} hours: {:.1} times real time, {events} events, saved in {:.1} s, peak memory {}",
        3600.0 * hours as f64 / seconds,
        saving.elapsed().as_secs_f64(),
        memory("VmHWM:"),
    );
    Ok(())
}
