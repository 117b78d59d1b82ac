//! A `periodik watch` that keeps running while a test talks to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// It is killed when dropped.
pub struct Live {
    pub child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

impl Live {
    /// All three streams are to be piped.
    pub fn start(mut command: Command) -> Self {
        fn lines(from: impl Read + Send + 'static) -> Receiver<String> {
            let (sender, lines) = channel();
            let mut all = BufReader::new(from).lines().map_while(Result::ok);
            std::thread::spawn(move || all.try_for_each(|line| sender.send(line)));
            lines
        }
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self { child, stdout: lines(stdout), stderr: lines(stderr) }
    }

    pub fn send(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn event(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    /// What follows `words` in the next remark that holds them.
    #[track_caller]
    pub fn remark(&self, words: &str) -> String {
        let mut others = Vec::new();
        while let Ok(line) = self.stderr.recv_timeout(PATIENCE) {
            match line.split_once(words) {
                Some((_, rest)) => return rest.to_owned(),
                None => others.push(line),
            }
        }
        panic!("{words:?} is not in {others:?}");
    }

    /// The URL of its page.
    pub fn url(&self) -> String {
        self.remark("serving ")
    }

    /// Sends SIGTERM. Returns the exit status, and the events that were not yet asked for.
    #[cfg(unix)]
    pub fn stop(mut self) -> (Option<i32>, Vec<String>) {
        // SAFETY: it has not been waited for, so the number is still its own.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, libc::SIGTERM) }, 0);
        // Waiting would close its input, which is another reason to stop.
        let _input = self.child.stdin.take();
        (self.child.wait().unwrap().code(), self.stdout.iter().collect())
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn get(url: &str) -> Result<String, ureq::Error> {
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    agent.get(url).call()?.body_mut().read_to_string()
}

#[track_caller]
pub fn page_with(url: &str, text: &str) -> String {
    eventually(|| get(url).ok().filter(|page| page.contains(text)))
}
