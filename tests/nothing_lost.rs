//! No run replaces its own input, and outputs go where their names say.

use std::fs;

use crate::run::Sandbox;

fn sandbox() -> (Sandbox, String) {
    let rows: String = (0..60).map(|t| format!("{t},{}.5\n", t % 4)).collect();
    let (dir, table) = (Sandbox::new(), format!("t,y\n{rows}"));
    dir.write("in/a.csv", &table);
    (dir, table)
}

#[test]
fn an_output_or_model_that_is_an_input_is_refused() {
    let (dir, table) = sandbox();
    fs::hard_link(dir.path("in/a.csv"), dir.path("twin.html")).unwrap();
    for command in [
        "scan in/a.csv -o in/a.csv",
        "scan in -o in/../in/a.csv",
        "scan in/*.csv -o in/a.csv",
        "scan in/a.csv --report twin.html",
        "explain in/a.csv --format json -o in/a.csv",
        "graph in/a.csv --format json -o in/a.csv",
        "trace in/a.csv -o in/a.csv",
        "annotate in --save-model in/a.csv",
        "annotate in -o in/a.csv",
        "annotate in/a.csv --format table -o in/a.csv",
    ] {
        dir.run(&Vec::from_iter(command.split(' '))).fails(2, "would replace the input");
        assert_eq!(dir.read("in/a.csv"), table, "{command}");
    }
}

#[cfg(unix)]
#[test]
fn a_redirection_does_not_hide_that_an_input_is_the_output() {
    let (dir, table) = sandbox();
    let file = || fs::File::options().read(true).append(true).open(dir.path("in/a.csv")).unwrap();
    let from = dir.command(&["scan", "-", "-o", "in/a.csv"]).stdin(file()).output().unwrap();
    let onto = dir.command(&["scan", "in/a.csv"]).stdout(file()).output().unwrap();
    assert_eq!([from.status.code(), onto.status.code()], [Some(2); 2]);
    assert_eq!(dir.read("in/a.csv"), table);
}

#[test]
fn annotate_replaces_its_own_input_only_if_all_of_it_comes_back() {
    let (dir, table) = sandbox();
    let elsewhere = dir.run(&["annotate", "in/a.csv"]).ok().stdout;
    dir.run(&["annotate", "in/a.csv", "-o", "in/a.csv"]).ok();
    assert_eq!(dir.read("in/a.csv"), elsewhere);

    let titled = format!("Pump 7\n\n{table}");
    dir.write("titled.csv", &titled);
    dir.run(&["annotate", "titled.csv", "-o", "titled.csv"]).fails(2, "lose what was skipped");
    for flag in ["--skip-rows", "--sheet"] {
        let args = ["annotate", "titled.csv", flag, "2", "-o", "titled.csv"];
        dir.run(&args).fails(2, "would replace the input titled.csv");
    }
    assert_eq!(dir.read("titled.csv"), titled);
}

#[cfg(unix)]
#[test]
fn standard_error_by_any_name_is_added_to_and_not_replaced() {
    let (dir, _) = sandbox();
    std::os::unix::fs::symlink("/dev/stderr", dir.path("link")).unwrap();
    let expected = format!("earlier\n{}", dir.run(&["scan", "in"]).ok().stdout);
    for name in ["/dev/stderr", "/dev/fd/2", "link"] {
        dir.write("log", "earlier\n");
        let log = fs::File::options().append(true).open(dir.path("log")).unwrap();
        assert!(
            dir.command(&["scan", "in", "-q", "-o", name]).stderr(log).status().unwrap().success()
        );
        assert_eq!(dir.read("log"), expected, "{name}");
    }
}

#[test]
fn a_name_that_says_compressed_gets_compressed_bytes() {
    let (dir, _) = sandbox();
    let unpacked = |name| zstd::decode_all(fs::File::open(dir.path(name)).unwrap()).unwrap();
    let plain = dir.run(&["annotate", "in", "--format", "jsonl"]).ok().stdout;
    dir.run(&["annotate", "in", "-o", "out.jsonl.zst", "--save-model", "m.json.zst"]).ok();
    assert_eq!(unpacked("out.jsonl.zst"), plain.as_bytes());
    assert!(unpacked("m.json.zst").starts_with(b"{"));
    dir.run(&["annotate", "in", "--model", "m.json.zst"]).ok();
    dir.run(&["scan", "in", "--format", "csv", "-o", "out.csv.xz"]).fails(1, "only .gz and .zst");
}

#[cfg(unix)]
#[test]
fn under_nohup_a_hang_up_is_ignored() {
    use std::io::Write;
    use std::process::{Command, Stdio};
    let mut command = Command::new("nohup");
    command.args([env!("CARGO_BIN_EXE_periodik"), "scan", "-"]);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    // More than a pipe holds, so the signals are watched by the time this returns.
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(format!("y\n{}", format!("{:1000}\n", 1).repeat(1000)).as_bytes()).unwrap();
    let kill = format!("kill -HUP {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    drop(stdin);
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(0));
}
