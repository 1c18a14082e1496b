//! The flags that choose where a debugger stops. `manual` follows the page on debugging.

use crate::command::repository;
use crate::cpp::Project;
use crate::manual::blocks;

#[test]
fn a_stop_that_cannot_happen_is_refused() {
    let Some(project) = Project::new() else { return };
    let page = std::fs::read_to_string(repository("docs/debugging.md")).unwrap();
    for (header, text) in blocks(&page) {
        if let Some((_, file)) = header.split_once(' ') {
            project.write(file, text);
        }
    }
    let debug = |flags: &[&str]| project.tilesim(&[&["run", "pick.json"], flags].concat());
    debug(&["--debug", "--stop-vertex", "Spilt"]).tells(2, &["no vertex `Spilt`", "`Split`"]);
    debug(&["--debug", "--stop-tile", "2"]).tells(2, &["no vertex runs C++ on tile 2"]);
    debug(&["--debug=./absent"]).tells(2, &["cannot start ./absent"]);
    // A debugger that ends without attaching must not leave the run waiting.
    debug(&["--debug=true"]).tells(1, &["error[crash]"]);
}
