//! Inputs, outputs and the command line's shell, through the binary.

use std::fs;
use std::io::{Read, Write};
#[cfg(unix)]
use std::process::Command;

use crate::run::Sandbox;

/// Daily rows with a weekly cycle, for each id.
fn weekly(ids: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut text = "unique_id,ds,y\n".to_owned();
    for id in ids {
        for day in 0..28 {
            text += &format!("{id},2024-02-{:02},{}.5\n", day + 1, 1000 + day % 7);
        }
    }
    text
}

fn sandbox() -> Sandbox {
    let dir = Sandbox::new();
    dir.write("clean.csv", weekly(["007", "Köln"]));
    dir
}

fn files_in(dir: &Sandbox, folder: &str) -> usize {
    fs::read_dir(dir.path(folder)).unwrap().count()
}

#[test]
fn a_spreadsheets_export_gives_the_clean_files_answer() {
    let dir = sandbox();
    let clean = dir.run(&["scan", "clean.csv"]).ok().stdout;
    assert!(clean.contains("\n007,y,periodic,1,604800.0,s,1w,"), "{clean}");

    let rows = dir.read("clean.csv").replace(',', ";").replace('.', ",").replace(";100", ";1.00");
    let saved = format!("\u{feff}Umsatz;;\n;;\n{rows};;\nSumme;;56.196,0\n").replace('\n', "\r\n");
    dir.write("saved.txt", saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let out = dir.run(&["scan", "saved.txt"]).ok();
    assert_eq!(out.stdout, clean);
    assert!(out.stderr.contains("Umsatz") && out.stderr.contains("Summe"), "{}", out.stderr);
    assert_eq!(dir.run(&["scan", "saved.txt", "--quiet"]).ok().stderr, "");
}

#[test]
fn standard_input_is_read_and_leaves_no_copy() {
    let dir = sandbox();
    fs::create_dir(dir.path("tmp")).unwrap();
    let mut child = dir.command(&["scan", "-"]).env("TMPDIR", dir.path("tmp")).spawn().unwrap();
    let mut packed = flate2::write::GzEncoder::new(child.stdin.take().unwrap(), Default::default());
    packed.write_all(dir.read("clean.csv").as_bytes()).unwrap();
    drop(packed.finish().unwrap());
    let piped = child.wait_with_output().unwrap().stdout;
    assert_eq!(String::from_utf8(piped).unwrap(), dir.run(&["scan", "clean.csv"]).ok().stdout);
    assert_eq!(files_in(&dir, "tmp"), 0);
}

#[test]
fn a_series_split_across_partitions_is_one_series() {
    let dir = Sandbox::new();
    for site in ["a", "b"] {
        for week in 0..4 {
            let row = |day: usize| format!("2024-02-{:02},{day}\n", 7 * week + day + 1);
            let rows: String = (0..7).map(row).collect();
            dir.write(&format!("lake/site={site}/part-{week}.csv"), format!("ds,y\n{rows}"));
        }
    }
    dir.write("lake/_SUCCESS", "");
    for input in ["lake", "lake/*/*.csv"] {
        let rows = dir.run(&["scan", input, "--format", "jsonl"]).ok().json_lines();
        let found = rows
            .iter()
            .map(|row| format!("{} {} {}", row["site"], row["points"], row["period_label"]));
        assert_eq!(found.collect::<Vec<_>>(), [r#""a" 28 "1w""#, r#""b" 28 "1w""#]);
    }
}

#[test]
fn the_extension_chooses_the_format_and_the_flag_overrules_it() {
    let dir = sandbox();
    for (name, start) in [
        ("out.csv", &b"unique_id,column,"[..]),
        ("out.tsv", b"unique_id\tcolumn\t"),
        ("out.jsonl", b"{\"unique_id\":\"007\""),
        ("out.json", b"[\n{\"unique_id\""),
        ("OUT.PARQUET", b"PAR1"),
        ("out.arrow", b"ARROW1"),
        ("out.csv.gz", b"\x1f\x8b"),
    ] {
        assert_eq!(dir.run(&["scan", "clean.csv", "-o", name]).ok().stdout, "");
        assert!(fs::read(dir.path(name)).unwrap().starts_with(start), "{name}");
    }
    dir.run(&["scan", "clean.csv", "-o", "out.xlsx"]).fails(2, "give --format");
    dir.run(&["scan", "clean.csv", "-o", "out.csv", "--format", "jsonl"]).ok();
    assert!(dir.read("out.csv").starts_with('{'));
}

#[test]
fn the_table_shows_a_sparkline_and_a_count_and_no_control_characters() {
    let dir = Sandbox::new();
    dir.write("a.csv", weekly(["\x1b[2Jgone"]) + "short,2024-02-01,1\n");
    let table = dir.run(&["scan", "a.csv", "--format", "table"]).ok().stdout;
    let first = table.lines().nth(1).unwrap();
    assert!(first.starts_with(r"\u{1b}[2Jgone") && first.contains("1w"), "{table}");
    assert!(first.contains('▁') && first.contains('█') && !table.contains('\x1b'), "{table}");
    assert!(table.ends_with("\n\n2 series: 1 periodic, 1 too_short\n"), "{table}");
}

#[test]
fn formulas_are_neutralised_only_in_a_csv_file() {
    let dir = Sandbox::new();
    dir.write("a.csv", weekly(["=1+1"]));
    assert!(dir.run(&["scan", "a.csv"]).ok().stdout.contains("\n=1+1,"));
    let out = dir.run(&["scan", "a.csv", "-o", "out.csv"]).ok();
    assert!(dir.read("out.csv").contains("\n'=1+1,") && out.stderr.contains("--raw-text"));
    dir.run(&["scan", "a.csv", "-o", "out.csv", "--raw-text"]).ok();
    assert!(dir.read("out.csv").contains("\n=1+1,"));
}

#[test]
fn bad_input_gets_one_sentence_and_leaves_earlier_output_whole() {
    let dir = sandbox();
    dir.write("empty.csv", "");
    dir.write("cut.parquet", b"PAR1\x15\x04\x15");
    dir.write("out.csv", "earlier");
    for (input, message) in [
        ("absent.csv", "cannot open absent.csv"),
        ("empty.csv", "empty.csv is empty"),
        ("cut.parquet", "cannot read cut.parquet: the file is truncated or corrupt"),
        ("-", "standard input is empty"),
    ] {
        let out = dir.run(&["scan", input, "-o", "out.csv"]).fails(1, message);
        assert_eq!(out.stderr.lines().count(), 1, "{}", out.stderr);
    }
    assert_eq!((dir.read("out.csv").as_str(), files_in(&dir, ".")), ("earlier", 4));

    dir.run(&["scan", "clean.csv", "-o", "absent/out.csv"]).fails(1, "its folder does not exist");
    dir.run(&["scan", "clean.csv", "--threads", "0"]).fails(2, "from 1 to 1024");
    dir.run(&["scan", "clean.csv", "--delimiter", "::"]).fails(2, "one ASCII character");
    dir.run(&["scan", "clean.csv", "--encoding", "elvish"]).fails(2, "such as utf-8");
    dir.run(&["scan"]).fails(2, "<INPUT>");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let dir = Sandbox::new();
    let rows: String = (0..5000).map(|id| format!("{id},1,1\n")).collect();
    dir.write("many.csv", format!("unique_id,ds,y\n{rows}"));
    for format in ["csv", "jsonl", "table", "arrow"] {
        let args = ["scan", "many.csv", "--id", "unique_id", "--quiet", "--format", format];
        let mut child = dir.command(&args).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 8]).unwrap();
        let out = child.wait_with_output().unwrap();
        assert_eq!((out.status.code(), &out.stderr[..]), (Some(0), &b""[..]), "{format}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported() {
    for format in ["csv", "parquet"] {
        let args = ["scan", "clean.csv", "-o", "/dev/full", "--format", format];
        sandbox().run(&args).fails(1, "cannot write /dev/full: No space left on device");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_to_stop_removes_the_temporary_files() {
    use std::os::unix::process::CommandExt;
    for (signal, status) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        let dir = Sandbox::new();
        let mut command = dir.command(&["scan", "-"]);
        // SAFETY: `signal` may be called after a fork. Under `nohup`, a hang-up would be ignored.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = command.env("TMPDIR", dir.path(".")).spawn().unwrap();
        // More than a pipe holds, so the copy has begun by the time this returns.
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all("1\n".repeat(1 << 20).as_bytes()).unwrap();
        assert_eq!(files_in(&dir, "."), 1);

        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!((child.wait().unwrap().code(), files_in(&dir, ".")), (Some(status), 0));
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_runs_out_of_room_leaves_the_earlier_file_whole() {
    let dir = Sandbox::new();
    dir.write("a.csv", weekly(0..50));
    dir.write("out.csv", "earlier");
    let limited = "ulimit -f 1 && exec \"$0\" scan a.csv -o out.csv";
    let mut shell = Command::new("sh");
    shell.args(["-c", limited, env!("CARGO_BIN_EXE_periodik")]).current_dir(dir.path("."));
    let out = shell.output().unwrap();
    assert!(String::from_utf8_lossy(&out.stderr).contains("cannot write out.csv"), "{out:?}");
    assert_eq!((dir.read("out.csv").as_str(), files_in(&dir, ".")), ("earlier", 2));
}

#[test]
fn completions_know_the_commands_and_flags() {
    let script = Sandbox::new().run(&["completions", "bash"]).ok().stdout;
    assert!(script.contains("scan") && script.contains("--min-period"));
}

/// Programs reach Arrow through our re-export, and count on the features that it came with.
#[test]
fn the_arrow_that_we_export_knows_named_zones() {
    use periodik::arrow::{array::TimestampSecondArray, util::display::array_value_to_string};
    let times = TimestampSecondArray::from(vec![1_720_000_000]).with_timezone("Europe/Paris");
    assert_eq!(array_value_to_string(&times, 0).unwrap(), "2024-07-03T11:46:40+02:00");
}
