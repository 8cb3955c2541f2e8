//! Bounded look-ahead: a body may build only a few steps of its graph beyond the work done.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::channel::oneshot::{self, Receiver, Sender};

use crate::Result;

/// How many steps may be unfinished at once. This alone bounds the graph and the live panels.
pub(crate) const LOOK_AHEAD: usize = 3;

/// Held by each task of a step. The step is over when the last one is dropped.
pub(crate) type Token = Arc<Sender<()>>;

/// In tiny blocks, a step's tasks can outweigh the matrices. Whenever it has another batch of them
/// unfinished, this fails unless there is memory for more.
pub(crate) fn check_memory_for_tasks(token: &Token) -> Result<()> {
    const BATCH: usize = 8192;
    const TASK_BYTES: usize = 2560;
    // The next steps make their panels even once the call has failed, and those may be as long.
    const PANEL_BYTES: usize = 1024;
    match Arc::strong_count(token) {
        tasks if tasks % BATCH == 0 => {
            Ok(dlaf_node::check_free_memory(BATCH * TASK_BYTES + tasks * PANEL_BYTES)?)
        }
        _ => Ok(()),
    }
}

#[derive(Default)]
pub(crate) struct Steps {
    current: Option<Token>,
    unfinished: VecDeque<Receiver<()>>,
}

impl Steps {
    pub fn token(&mut self) -> Token {
        Arc::clone(self.current.get_or_insert_with(|| {
            let (token, over) = oneshot::channel();
            self.unfinished.push_back(over);
            Arc::new(token)
        }))
    }

    /// Closes the current step. The future is ready when there is room for the next.
    pub fn advance(&mut self) -> impl Future<Output = ()> + use<> {
        self.leave_unfinished(LOOK_AHEAD - 1)
    }

    /// Closes the current step. The future is ready when all tasks have ended.
    pub fn finish(&mut self) -> impl Future<Output = ()> + use<> {
        self.leave_unfinished(0)
    }

    fn leave_unfinished(&mut self, steps: usize) -> impl Future<Output = ()> + use<> {
        self.current = None;
        let due = self.unfinished.len().saturating_sub(steps);
        let due: Vec<_> = self.unfinished.drain(..due).collect();
        async move {
            for step in due {
                let _ = step.await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_body_waits_for_the_oldest_step_once_it_is_far_enough_ahead() {
        let mut steps = Steps::default();
        let mut tasks = vec![steps.token()];
        for _ in 1..LOOK_AHEAD {
            assert!(steps.advance().now_or_never().is_some());
            tasks.push(steps.token());
        }
        let mut room = Box::pin(steps.advance());
        tasks.truncate(1);
        assert!(room.as_mut().now_or_never().is_none());
        tasks.clear();
        assert!(room.now_or_never().is_some());
    }
}
