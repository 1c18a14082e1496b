//! OpenCL through the command and the π example: vectors, devices, a missing driver and the cache.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::DirEntryExt;

use tilesim::{Backend, Options, verify};

use crate::command::{Folder, Ran};
use crate::opencl::device;

#[path = "../../examples/pi.rs"]
#[allow(dead_code, reason = "its `main`")]
mod pi;

#[test]
fn every_vector_file_passes_on_the_device() {
    let Some(device) = device() else { return };
    let options = Options::default().backend(Backend::OpenCl).device(device);
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors")).unwrap() {
        let path = entry.unwrap().path();
        let verdicts = verify::file(&path, &options).unwrap();
        let on_device = verdicts.iter().filter(|verdict| verdict.backend == Some(Backend::OpenCl));
        assert!(on_device.count() > 0 || path.ends_with("linear-mapping.jsonl"), "{path:?}");
        for verdict in verdicts {
            assert!(verdict.failure.is_none(), "{path:?}: {verdict:?}");
            // Only the f64 transcendentals may be left to the CPU.
            let is_excused = verdict.id.contains("f64")
                && verdict.declined.iter().any(|why| why.message.contains("transcendental"));
            assert!(
                is_excused || verdict.backend.is_none_or(|ran| ran == Backend::OpenCl),
                "{verdict:?}"
            );
        }
    }
}

#[test]
fn the_pi_example_counts_the_same_hits_on_the_cpu_and_the_device() {
    let count = |backend, samples, runs| {
        pi::count_hits(samples, runs, Options::default().backend(backend)).unwrap()
    };
    assert_eq!(count(Backend::Reference, 1000, 1), (6_938_644, Some(Backend::Reference)));
    if device().is_some() {
        // Runs continue the streams, so only the total matters.
        for (samples, runs) in [(1000, 1), (250, 4), (10, 100)] {
            assert_eq!(count(Backend::OpenCl, samples, runs), (6_938_644, Some(Backend::OpenCl)));
        }
    }
}

#[test]
fn devices_are_listed_and_can_be_chosen() {
    let Some(_) = device() else { return };
    let folder = Folder::new();
    let listed = folder.run("devices --json").json();
    let mut devices = listed["opencl"].as_array().unwrap().iter();
    let default = devices.find(|device| device["default"] == true).unwrap();
    let (index, name) = (&default["index"], default["name"].as_str().unwrap());
    assert!(folder.run("devices").stdout.contains(&format!("{index}: {name}")));

    let chosen = folder.run(&format!("bench uniform --json --device {index}"));
    assert_eq!(chosen.json()["backend"], "opencl");
    for (flags, cause) in [
        ("--device 9", "no OpenCL device matches"),
        ("--device 0 --backend simd", "--backend opencl"),
    ] {
        folder.run(&format!("dump uniform {flags}")).tells(2, &[cause]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_only_opencl_is_refused() {
    let folder = Folder::new();
    let no_drivers = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"].map(|name| (name, folder.path("")));
    let run = |line| Ran::of(folder.line(line).envs(no_drivers.clone()));
    run("dump uniform --backend opencl").tells(2, &["install your GPU's driver"]);
    run("dump uniform").ok();
    assert!(run("devices").ok().stdout.contains("not available"));
}

#[test]
fn compiled_programs_are_cached_and_a_damaged_one_is_replaced() {
    let Some(_) = device() else { return };
    let cache = Folder::new();
    let dump = |backend| {
        let mut dump =
            cache.line(&format!("dump truncated-normal --format hex --backend {backend}"));
        Ran::of(dump.env("TILESIM_CACHE", cache.path("")).env("POCL_KERNEL_CACHE", "0")).ok()
    };
    let expected = dump("reference");
    assert_eq!(dump("opencl"), expected);

    // The program is the file that is named by its digest alone.
    let mut files = fs::read_dir(cache.path("opencl")).unwrap().map(|file| file.unwrap().path());
    let file = files.find(|file| file.extension().is_none()).unwrap();
    let inodes = || {
        let files = fs::read_dir(cache.path("opencl")).unwrap();
        files.map(|file| file.unwrap().ino()).collect::<BTreeSet<_>>()
    };
    let first = inodes();
    assert_eq!(dump("opencl"), expected);
    assert_eq!(inodes(), first, "the program was compiled again");

    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..whole.len() / 2]).unwrap();
    assert_eq!(dump("opencl"), expected);
    assert_ne!(inodes(), first, "the damaged program was kept");
}
