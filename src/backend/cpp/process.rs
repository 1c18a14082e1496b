//! Starts runners, and waits for them.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem::offset_of;
use std::net::Shutdown;
use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Zeroable;

use super::arena::Arena;
use super::debugger::Debugger;
use crate::backend::cancel::CancelHandle;
use crate::cpp::runner::protocol::{Event, NONE, Progress, Record, Request};
use crate::system::{self, Signal, Socket, memory_file};

/// How often the runners' progress is looked at.
const TICK: Duration = Duration::from_millis(20);
/// How long a runner is waited for without sleeping. Waking takes as long as a small step does.
const SPIN: Duration = Duration::from_micros(500);
/// How long a runner that ran out of time has to say where it was.
const GRACE: Duration = Duration::from_secs(2);

/// A record, and the text that followed it.
pub struct Message {
    pub record: Record,
    pub text: Vec<u8>,
}

/// What the runners said during a compute set, in the order of the jobs.
pub struct Replies {
    pub messages: Vec<Message>,
    /// From the first job that stopped. The messages end with that job's.
    pub stop: Option<Message>,
}

/// Gives what a runner has asked for. If there is no answer, the question is why the runner stops.
pub type Answer<'a> = &'a mut dyn FnMut(&Message) -> Option<Arc<[u8]>>;

pub struct Runner {
    child: Child,
    /// The process that started it.
    parent: u32,
    socket: Socket,
    /// Where the system's loader complains.
    stderr: File,
    unread: Vec<u8>,
    /// The debugger to start when the runner asks for it, and then its process.
    debugger: Option<Debugger>,
    attached: Option<Child>,
}

impl Runner {
    pub fn start(
        program: &Path,
        libraries: &[&Path],
        arena: &Arena,
        debugger: Option<Debugger>,
    ) -> io::Result<Self> {
        let (socket, theirs) = system::socket_pair()?;
        let stderr = memory_file()?;
        let child = Command::new(program)
            .args(libraries)
            .env_remove("LD_BIND_NOW")
            .stdin(theirs)
            .stdout(arena.file().try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn()?;
        let parent = std::process::id();
        Ok(Self { child, parent, socket, stderr, unread: Vec::new(), debugger, attached: None })
    }

    /// Takes in what has arrived. False if the runner has gone.
    fn receive(&mut self, messages: &mut Vec<Message>) -> bool {
        let mut buffer = [0; 1 << 14];
        match self.socket.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return true,
            Ok(0) | Err(_) => return false,
            Ok(count) => self.unread.extend(&buffer[..count]),
        }
        let mut rest = &self.unread[..];
        while let Some((head, tail)) = rest.split_at_checked(size_of::<Record>()) {
            let record: Record = bytemuck::pod_read_unaligned(head);
            let Some((text, tail)) = tail.split_at_checked(record.length as usize) else { break };
            messages.push(Message { record, text: text.to_vec() });
            rest = tail;
        }
        self.unread.drain(..self.unread.len() - rest.len());
        true
    }

    fn attach_debugger(&mut self) -> io::Result<()> {
        if let Some(debugger) = self.debugger.take() {
            self.attached = Some(debugger.attach(&self.child)?);
        }
        Ok(())
    }

    /// A debugger that has ended may have left the runner waiting for it.
    fn go_on_without_debugger(&mut self) {
        if self.attached.take_if(|debugger| !matches!(debugger.try_wait(), Ok(None))).is_some() {
            system::signal(&self.child, Signal::USR1);
        }
    }

    /// What can be learnt of a runner that did not say why it stopped.
    fn last_words(&mut self) -> Vec<u8> {
        let _ = self.child.kill();
        let status = self.child.wait().map(|status| status.to_string()).unwrap_or_default();
        let mut words = Vec::new();
        let _ =
            self.stderr.rewind().and_then(|()| (&self.stderr).take(4096).read_to_end(&mut words));
        words.extend(status.bytes());
        words
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        // After a `fork`, the runner is still the parent's.
        if self.parent != std::process::id() {
            return;
        }
        // The debugger sees the runner exit, and has the terminal until the user leaves it.
        if let Some(debugger) = &mut self.attached {
            let _ = self.socket.shutdown(Shutdown::Both);
            let _ = debugger.wait();
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// One runner's part in a compute set.
struct Assignment<'a> {
    runner: &'a mut Runner,
    /// The address of its `Progress`.
    progress: u64,
    /// The job that it had reached when last seen, and since when.
    reached: (u64, Instant),
    interrupted: Option<Instant>,
    stop: Option<Message>,
    is_over: bool,
}

impl Assignment<'_> {
    fn listen(&mut self, arena: &Arena, answer: Answer<'_>, all: &mut Vec<Message>) {
        let mut messages = Vec::new();
        let is_alive = self.runner.receive(&mut messages);
        for message in messages {
            match message.record.event() {
                Event::Done => self.is_over = true,
                Event::AwaitsDebugger => {
                    if let Err(error) = self.runner.attach_debugger() {
                        let record = Record { event: Event::CannotLoad as u64, ..message.record };
                        self.stop = Some(Message { record, text: error.to_string().into() });
                        self.is_over = true;
                    }
                }
                Event::NeedsCode | Event::NeedsStatement => match answer(&message) {
                    // If it has gone, the next listening finds that out.
                    Some(code) => drop(self.runner.socket.write_all(&code)),
                    None => (self.stop, self.is_over) = (Some(message), true),
                },
                // It comes twice, the second time with its frames.
                event if event.is_fatal() => self.stop = Some(message),
                _ => all.push(message),
            }
        }
        if !is_alive {
            self.abandon(arena);
        }
    }

    fn abandon(&mut self, arena: &Arena) {
        let event =
            if self.interrupted.is_some() { Event::Interrupted } else { Event::Vanished } as u64;
        let text = self.runner.last_words();
        let [job, worker] = [offset_of!(Progress, job), offset_of!(Progress, worker)]
            .map(|offset| arena.word(self.progress + offset as u64));
        self.stop.get_or_insert(Message {
            record: Record { event, job, worker, ..Record::zeroed() },
            text,
        });
        self.is_over = true;
    }

    fn keep_time(&mut self, arena: &Arena, timeout: Duration) {
        let started = arena.word(self.progress + offset_of!(Progress, started) as u64);
        if started != self.reached.0 {
            self.reached = (started, Instant::now());
        }
        match self.interrupted {
            Some(since) if since.elapsed() > GRACE => self.abandon(arena),
            None if self.reached.1.elapsed() > timeout => {
                self.interrupted = Some(Instant::now());
                system::signal(&self.runner.child, Signal::ALARM);
            }
            _ => {}
        }
    }
}

/// Gives each runner its request and waits for them all. The replies do not depend on who ran which
/// job.
pub fn run(
    work: Vec<(&mut Runner, Request)>,
    arena: &Arena,
    answer: Answer<'_>,
    timeout: Duration,
    cancel: &CancelHandle,
) -> Replies {
    let begin = |(runner, request): (_, Request)| {
        let runner: &mut Runner = runner;
        // If it has gone, listening finds that out.
        let _ = runner.socket.write_all(bytemuck::bytes_of(&request));
        Assignment {
            runner,
            progress: request.progress,
            reached: (0, Instant::now()),
            interrupted: None,
            stop: None,
            is_over: false,
        }
    };
    let mut assignments: Vec<_> = work.into_iter().map(begin).collect();
    let mut messages = Vec::new();
    // Beside several runners, spinning would take a core from one of them.
    let spins_until = Instant::now() + if assignments.len() == 1 { SPIN } else { Duration::ZERO };
    // No job, as while loading, sorts first.
    let order =
        |message: &Message| if message.record.job == NONE { 0 } else { message.record.job + 1 };
    loop {
        let first_stop =
            assignments.iter().filter_map(|assignment| assignment.stop.as_ref()).map(order).min();
        let matters = |assignment: &&mut Assignment<'_>| {
            first_stop.is_none_or(|stop| assignment.reached.0 < stop)
        };
        let mut waiting: Vec<_> = assignments
            .iter_mut()
            .filter(|assignment| !assignment.is_over)
            .filter(matters)
            .collect();
        if waiting.is_empty() || cancel.is_cancelled() {
            break;
        }
        let sockets = waiting.iter().map(|assignment| &assignment.runner.socket);
        let limit = if Instant::now() < spins_until {
            std::thread::yield_now();
            Duration::ZERO
        } else {
            TICK
        };
        let news = system::wait_for_any(sockets, limit);
        for (assignment, has_news) in waiting.iter_mut().zip(news) {
            if has_news {
                assignment.listen(arena, answer, &mut messages);
            }
            if !assignment.is_over {
                assignment.runner.go_on_without_debugger();
                assignment.keep_time(arena, timeout);
            }
        }
    }
    // A runner that is past the first stop may still hold what its earlier jobs said.
    for assignment in assignments.iter_mut().filter(|assignment| !assignment.is_over) {
        let _ = assignment.runner.child.kill();
        while assignment.runner.receive(&mut messages) {}
    }
    let stop = assignments.into_iter().filter_map(|assignment| assignment.stop).min_by_key(order);
    let last = stop.as_ref().map_or(u64::MAX, order);
    messages.retain(|message| order(message) <= last && message.record.event() != Event::Done);
    messages.sort_by_key(order);
    Replies { messages, stop }
}
