//! Answers a host program's requests.
//!
//! A request is a flag, a name and arguments. The flag says whether the program waits for the reply:
//! it does not where it can tell that the request is right, so that calls travel in batches. Before
//! a reply there may come text to print, and items of streams to fill or to take.

mod engine;
mod graph;
mod library;
mod tensor;

use std::time::Duration;

use super::channel::Channel;
use super::exception::{Exception, Thrown, unknown};
use super::program::Program;
use super::regions::Split;
use super::session::Session;
use super::wire::{Reader, Writer};
use super::{POPLAR_VERSION, install, settings, values};
use crate::diag::Result;

/// Serves the host program that started this process, until it ends. The client library passes the
/// `version` of its headers, a socket as standard input, and shared memory as standard output.
pub fn serve(version: &str) -> Result<()> {
    let mut session = Session::new(Channel::open()?, answer_all);
    if version != install::version() {
        let mut message = Vec::new();
        while session.channel.read(&mut message) {
            let why = "this program was built for another version of tilesim; run `tilesim sdk` again, and rebuild it";
            if Reader(&message).flag()? {
                session.channel.write(Writer::named("throw").bytes("poplar_error").bytes(why))?;
            }
        }
        return Ok(());
    }
    let running = session.running.clone();
    session.channel.when_closed(move || {
        // A request to run may still be on its way.
        loop {
            if let Ok(Some(run)) = running.lock().as_deref() {
                run.cancel();
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    })?;
    answer_all(&mut session);
    let mut left: Vec<_> = session.executables.objects.keys().copied().collect();
    left.sort_unstable();
    left.into_iter().for_each(|id| session.release(id));
    Ok(())
}

/// Answers requests until the program says that a callback has returned, and gives whether it did
/// so without an exception. False if the program ends first.
fn answer_all(session: &mut Session) -> bool {
    let mut message = Vec::new();
    while session.channel.read(&mut message) {
        let request = &mut Reader(&message);
        let (Ok(waits), Ok(name)) = (request.flag(), request.text()) else { break };
        if name == "resume" {
            return request.flag().unwrap_or(false);
        }
        let mut reply = if waits { Writer::named("return") } else { Writer::default() };
        let answered = match session.deferred.take_if(|_| waits) {
            Some(earlier) => Err(earlier),
            None => answer(session, name, request, &mut reply),
        };
        match answered {
            Ok(()) => {}
            Err(exception) if !waits => _ = session.deferred.get_or_insert(exception),
            Err(Exception { class, message }) => {
                reply = Writer::named("throw");
                reply.bytes(class).bytes(message);
            }
        }
        if waits && session.channel.write(&reply).is_err() {
            break;
        }
    }
    false
}

fn answer(
    session: &mut Session,
    name: &str,
    request: &mut Reader<'_>,
    reply: &mut Writer,
) -> Thrown<()> {
    match name.split_once('.').unwrap_or((name, "")) {
        ("release", _) => session.release(request.number()?),
        ("tensor", name) => tensor::answer(&mut session.tensors, name, request, reply)?,
        ("library", name) => library::answer(session, name, request, reply)?,
        ("graph", name) => graph::answer(session, name, request, reply)?,
        ("program", name) => {
            let (id, label) = (request.number()?, request.string()?);
            let parts = request.list(|request| session.programs.read(request).cloned())?;
            let program = Program::read(name, label, parts, request, session)?;
            session.programs.insert(id, program);
        }
        ("engine", name) => engine::answer(session, name, request, reply)?,
        ("target", _) => {
            let chip = settings::chip(request.text()?)?;
            settings::describe_target(chip, request.tile()?, request.tile()?, reply)?;
        }
        ("convert", _) => {
            let values = values::read_values(request)?;
            reply.bytes(values::converted(&values, request.dtype()?)?.bytes());
        }
        ("options", _) => {
            let options = settings::parse_options(request.text()?)?;
            reply.list(&options, |reply, (name, value)| _ = reply.bytes(name).bytes(value));
        }
        ("linearMapping", _) => {
            let (dtype, len, tiles) = (request.dtype()?, request.size()?, request.tile()?);
            reply.regions(&graph::read_linear(request)?.regions(dtype, len, tiles)?);
        }
        ("splitRegions", _) => {
            let regions = request.list(Reader::intervals)?;
            let (grain, most_parts) = (request.size()?, request.size()?);
            let (least, most, most_in_region) = (request.size()?, request.size()?, request.size()?);
            let parts = Split { grain, most_parts, least, most, most_in_region }.parts(&regions)?;
            reply.list(&parts, |reply, part| {
                _ = reply.list(part, |reply, region| _ = reply.intervals(region))
            });
        }
        ("version", _) => _ = reply.bytes(POPLAR_VERSION),
        _ => return Err(unknown(name)),
    }
    Ok(())
}
