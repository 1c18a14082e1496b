//! What codelets print.

use tilesim_codelets::vertex::WORKERS;

use super::assembly::changes;
use super::libraries::Libraries;
use super::process::Message;
use super::wording::Decoder;
use crate::cpp::runner::protocol::Event;
use crate::state::State;

/// Passes on the printed text and the trace in whole lines, each tagged with its tile and worker.
pub fn print(messages: &[Message], decoder: &mut Decoder<'_>, state: &mut State) {
    for messages in messages.chunk_by(|a, b| a.record.job == b.record.job) {
        let job = messages[0].record.job;
        let finish = |worker, line: &mut Vec<u8>, decoder: &Decoder<'_>, state: &mut State| {
            state.print_line(&decoder.speaker(job, worker), &String::from_utf8_lossy(line));
            line.clear();
        };
        // The supervisor's comes last.
        let mut lines: [Vec<u8>; WORKERS + 1] = Default::default();
        for message @ Message { record, text } in messages {
            let worker = record.worker as usize % lines.len();
            if record.event() == Event::Trace {
                let line = trace_line(message, decoder.libraries);
                state.print(&format!("[{}] {line}\n", decoder.speaker(job, worker)));
            } else if record.event() == Event::Text {
                for piece in text.split_inclusive(|&byte| byte == b'\n') {
                    lines[worker].extend(piece);
                    if piece.ends_with(b"\n") {
                        finish(worker, &mut lines[worker], decoder, state);
                    }
                }
            }
        }
        for (worker, line) in lines.iter_mut().enumerate().filter(|(_, line)| !line.is_empty()) {
            finish(worker, line, decoder, state);
        }
    }
}

/// The cycle, the source line, the instruction, and the registers that it changed.
fn trace_line(Message { record, text }: &Message, libraries: &mut Libraries) -> String {
    let position = libraries.images.position(record.frames[0]);
    let instruction = position.map(|position| position.origin.text).unwrap_or_default();
    let source = libraries.backtrace(&record.frames).source.unwrap_or_default();
    format!("{:>6} {source}  {instruction}{}", record.count, changes(text))
}
