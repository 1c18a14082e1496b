//! What the command leaves behind when its output is cut short, and its raw and manual output.

use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use tilesim::files::{Member, write_arrays};
use tilesim::{DType, Generator, Seed};

use crate::command::Folder;

fn entries(folder: &Folder) -> usize {
    fs::read_dir(folder.path(".")).unwrap().count()
}

#[track_caller]
fn assert_untouched(folder: &Folder, name: &str) {
    assert_eq!(
        (fs::read_to_string(folder.path(name)).unwrap().as_str(), entries(folder)),
        ("earlier", 1)
    );
}

/// Starts a long dump over `x.csv`, and returns once it has begun to write.
fn start_dump(folder: &Folder, before: &str) -> Child {
    folder.write("x.csv", "earlier");
    let script =
        format!("ulimit -c 0; exec env {before} \"$0\" dump uniform --size 70000000 -o x.csv");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_tilesim")]).current_dir(folder.path("."));
    let mut child = shell.spawn().unwrap();
    while entries(folder) < 2 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    child
}

/// Sends these signals, and gives the one that ended the process.
fn end_with(mut child: Child, signals: &[i32]) -> Option<i32> {
    for signal in signals {
        Folder::new().shell(&format!("kill -{signal} {}", child.id())).ok();
    }
    child.wait().unwrap().signal()
}

#[test]
#[cfg(target_os = "linux")]
fn every_deadly_signal_leaves_the_earlier_file_and_nothing_else() {
    use libc::*;

    let harmless = [SIGCHLD, SIGCONT, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH];
    let write_errors = [SIGPIPE, SIGXFSZ];
    for signal in (1..32).chain([SIGRTMIN(), SIGRTMAX()]) {
        if signal != SIGKILL && !harmless.contains(&signal) && !write_errors.contains(&signal) {
            let folder = Folder::new();
            assert_eq!(end_with(start_dump(&folder, "--default-signal"), &[signal]), Some(signal));
            assert_untouched(&folder, "x.csv");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_hang_up_that_is_ignored_stays_so() {
    let folder = Folder::new();
    let child = start_dump(&folder, "--ignore-signal=HUP");
    assert_eq!(end_with(child, &[libc::SIGHUP, libc::SIGTERM]), Some(libc::SIGTERM));
}

#[test]
fn running_out_of_room_leaves_the_earlier_file_and_nothing_else() {
    for name in ["x.npy", "x.npz", "x.safetensors", "x.csv", "x.json"] {
        let folder = Folder::new();
        folder.write(name, "earlier");
        let script = format!("ulimit -f 16; tilesim dump uniform --seed 1 --size 50000 -o {name}");
        assert_eq!(folder.shell(&script).tells(2, &[name]).stderr.lines().count(), 1);
        assert_untouched(&folder, name);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_is_a_message_and_leaves_the_earlier_file() {
    // The first runs short of threads or of memory for a tensor, and the second of small blocks.
    let jobs = ["--size 4000000 --threads 8", "--ipus 4 --size 400000 --threads 1"];
    for (job, megabytes) in jobs.into_iter().zip([[2, 8, 24], [2, 3, 4]]) {
        for limit in megabytes.map(|megabytes| megabytes << 10) {
            let folder = Folder::new();
            folder.write("x.bin", "earlier");
            let ran =
                folder.shell(&format!("ulimit -d {limit}; tilesim dump uniform {job} -o x.bin"));
            assert_eq!(ran.tells(2, &["error: "]).stderr.lines().count(), 1);
            assert_untouched(&folder, "x.bin");
        }
    }
}

#[test]
fn one_unwritable_output_keeps_the_others_from_appearing() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    folder.write("x.csv", "earlier");
    elsewhere.write("p.json", r#"{"tensors": {"x": {"dtype": "f32", "shape": [2], "values": 1}}}"#);
    let program = elsewhere.path("p.json");
    let outputs = ["--output", "x=x.csv", "--output", "x=absent/x.npy"];
    folder
        .run_arguments(&[&["run", program.to_str().unwrap()], &outputs[..]].concat())
        .tells(2, &["absent/x.npy"]);
    assert_untouched(&folder, "x.csv");
}

#[test]
fn a_writer_that_is_misused_leaves_the_earlier_file() {
    let folder = Folder::new();
    folder.write("x.npy", "earlier");
    let refusal = |bytes: &[u8], has_second: bool| {
        let members = ["x", "y"].map(|name| Member::new(name, DType::F16, &[2]));
        let members = &members[..1 + usize::from(has_second)];
        write_arrays(&folder.path("x.npy"), members, |_, writer| writer.append(bytes))?.commit()
    };
    for (len, has_second, words) in [
        (3, false, "not whole elements"),
        (2, false, "1 of its 2"),
        (6, false, "3 of its 2"),
        (4, true, "only an .npz"),
    ] {
        assert!(refusal(&vec![0; len], has_second).unwrap_err().to_string().contains(words));
        assert_untouched(&folder, "x.npy");
    }
}

fn stream(flags: &str) -> Vec<u8> {
    Folder::new().line(&format!("stream {flags}")).output().unwrap().stdout
}

#[test]
fn a_stream_is_its_workers_draws() {
    let mut one = Generator::at_program_load(7, 3);
    let expected: Vec<_> = (0..20_000).flat_map(|_| one.urand32().to_le_bytes()).collect();
    assert!(stream("--tile 7 --worker 3 --bits 32 --bytes 79999") == expected[..79_999]);

    let mut all: Vec<_> =
        (0..12).map(|n| Generator::seeded(Seed::new(1, 2), n / 6, n % 6)).collect();
    let expected: Vec<_> = (0..20_000).flat_map(|n| all[n % 12].urand64().to_le_bytes()).collect();
    assert!(stream("--seed 1,2 --interleave --tiles 2 --bytes 160000") == expected);

    Folder::new().run("stream --worker 6").tells(2, &["--worker", "0 to 5"]);
    Folder::new().run("stream --tile 1472").tells(2, &["--tile", "0 to 1471"]);
}

#[test]
fn a_stream_ends_quietly_with_its_reader() {
    let folder = Folder::new();
    let mut child =
        folder.command(&["stream"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn completions_and_the_man_page_cover_the_subcommands() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = folder.run(&format!("completions {shell}")).ok().stdout;
        assert!(script.contains("interleave") && script.contains("std-dev"), "{shell}");
    }
    let page = folder.run("man").ok().stdout;
    for part in [".TH tilesim 1", ".SH \"TILESIM DIFF\"", r"\-\-std\-dev", "Exit status"] {
        assert!(page.contains(part), "{part}");
    }
}
