//! `poplar::compileGraph`, and the members of `poplar::Engine`.

use std::rc::Rc;

use crate::backend::CancelHandle;
use crate::diag::Result;
use crate::engine::Engine;
use crate::sdk::codelets::unpacked;
use crate::sdk::draft::Draft;
use crate::sdk::exception::{Thrown, throw, unknown};
use crate::sdk::executable::Executable;
use crate::sdk::lower::lower;
use crate::sdk::ports::Ports;
use crate::sdk::program::Program;
use crate::sdk::session::Session;
use crate::sdk::settings;
use crate::sdk::stored::{self, Stored};
use crate::sdk::wire::{Reader, Writer};

pub fn answer(
    session: &mut Session,
    name: &str,
    request: &mut Reader<'_>,
    reply: &mut Writer,
) -> Thrown<()> {
    let id = request.number()?;
    let answered = match name {
        "compile" => compile(session, id, request),
        "serialize" => {
            let executable = session.executables.get(id)?;
            reply.bytes(stored::seal(executable.mode, &executable.stored));
            Ok(())
        }
        "deserialize" => deserialize(session, id, request.bytes()?),
        // They would all use the one window.
        "run" | "read" | "write" | "copy"
            if session.running.lock().is_ok_and(|run| run.is_some()) =>
        {
            throw!("poplar_error", "a stream's callback cannot {name} while an engine is running")
        }
        "run" => run(session, id, request.size()?),
        "read" | "write" => use_handle(session, id, name == "write", request),
        "copy" => copy_row(session, id, request),
        "options" => {
            let options = request.list(|request| Ok((request.string()?, request.string()?)))?;
            let warning =
                settings::apply_engine_options(options, &mut session.executables.get(id)?.mode)?;
            Ok(session.show(warning)?)
        }
        "load" => session.executables.get(id)?.load(settings::read_target(request)?),
        "connect" => {
            session.executables.get(id)?.check_connection(request.text()?, read_size(request)?)
        }
        "connectFunction" => session.executables.get(id)?.check_host_function(request.text()?),
        "streams" => {
            let streams = session.executables.get(id)?.interface.streams.values();
            let queues: Vec<_> = streams.filter(|stream| stream.rows == 0).collect();
            reply.list(&queues, |reply, queue| _ = reply.bytes(&queue.name).flag(queue.to_host));
            Ok(())
        }
        "summary" => {
            session.executables.get(id)?.profile_summary().map(|text| _ = reply.bytes(text))
        }
        _ => Err(unknown(name)),
    };
    let mut findings =
        session.executables.get(id).map(Executable::new_findings).unwrap_or_default();
    // What is thrown is the program's to show, and to recover from.
    if let Err(thrown) = &answered {
        findings.retain(|finding| finding.to_string() != thrown.message);
    }
    session.show(findings)?;
    answered
}

/// The size of a buffer, which old code does not give.
fn read_size(request: &mut Reader<'_>) -> Result<Option<usize>> {
    Ok(request.sizes()?.first().copied())
}

fn executable(draft: &Draft, id: u64, programs: &[Rc<Program>]) -> Thrown<Executable> {
    let (graph, interface) = lower(draft, id, programs)?;
    Ok(Executable::new(Engine::with_options(graph, settings::options()?)?, interface))
}

fn compile(session: &mut Session, id: u64, request: &mut Reader<'_>) -> Thrown<()> {
    let graph = request.number()?;
    let programs = request.list(|request| session.programs.read(request).cloned())?;
    let draft = session.drafts.get(graph)?;
    let mut executable = executable(draft, graph, &programs)?;
    // The graph may have changed or gone by the time that the executable is stored.
    if request.flag()? {
        executable.stored = stored::encode(draft, graph, &programs);
    }
    session.executables.insert(id, executable);
    Ok(())
}

fn deserialize(session: &mut Session, id: u64, contents: &[u8]) -> Thrown<()> {
    let Stored { mode, id: graph, mut draft, units, programs } = stored::open(contents)?;
    if !units.is_empty() || !draft.vertices.is_empty() {
        session.show(draft.add_codelets(unpacked(units)?)?)?;
    }
    let mut executable = executable(&draft, graph, &programs)?;
    (executable.mode, executable.stored) = (mode, stored::encode(&draft, graph, &programs));
    session.executables.insert(id, executable);
    Ok(())
}

fn use_handle(
    session: &mut Session,
    id: u64,
    is_written: bool,
    request: &mut Reader<'_>,
) -> Thrown<()> {
    let (name, executable) = (request.text()?, session.executables.get(id)?);
    let tensor = executable.handle(name, is_written, read_size(request)?)?;
    let bytes = tensor.byte_len();
    executable.loaded()?;
    if is_written {
        session.transfer("fill", name, bytes)?;
        session
            .executables
            .get(id)?
            .loaded()?
            .write_from(&tensor, session.channel.window(bytes)?)?;
    } else {
        executable.loaded()?.read_into(&tensor, session.channel.window(bytes)?)?;
        session.transfer("take", name, bytes)?;
    }
    Ok(())
}

/// `copyToRemoteBuffer`, or its reverse.
fn copy_row(session: &mut Session, id: u64, request: &mut Reader<'_>) -> Thrown<()> {
    let (name, row, is_written) = (request.text()?, request.signed()?.into(), request.flag()?);
    let executable = session.executables.get(id)?;
    let Some(buffer) =
        executable.interface.streams.get(name).filter(|buffer| buffer.rows > 0).cloned()
    else {
        throw!("stream_connection_error", "there is no remote buffer `{name}`");
    };
    let bytes = buffer.item_bytes();
    if is_written {
        session.transfer("fill", name, bytes)?;
        session.executables.get(id)?.remote.write(&buffer, &[row], session.channel.window(bytes)?)
    } else {
        executable.remote.read(&buffer, &[row], session.channel.window(bytes)?)?;
        Ok(session.transfer("take", name, bytes).map(drop)?)
    }
}

fn run(session: &mut Session, id: u64, position: usize) -> Thrown<()> {
    let executable = session.executables.get(id)?;
    let (cancel, interface) = (executable.loaded()?.cancel_handle(), executable.interface.clone());
    let Some(&program) = interface.programs.get(position) else {
        throw!(
            "index_error",
            "there is no program {position}; the engine has {}",
            interface.programs.len()
        );
    };
    // Callbacks may make requests of their own, so the session must be free.
    let mut engine = executable.engine.take().expect("it is loaded");
    let set_running = |session: &Session, run: Option<CancelHandle>| {
        if let Ok(mut running) = session.running.lock() {
            *running = run;
        }
    };
    set_running(session, Some(cancel));
    let ran = engine.run_with_streams(program, &mut Ports::new(session, id, &interface.ports));
    set_running(session, None);
    session.executables.get(id)?.engine = Some(engine);
    Ok(ran?)
}
