//! Whatever fails or panics, memory stays for as long as the device may use it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pollster::block_on;

use super::{Staged, download, upload};
use crate::stand_in::{Chip, Quirks, StandIn, Step};
use crate::{Device, Kind, Platform, Result, Routine, StreamRole, Streams, Uplo};

const DIM: (usize, usize) = (4, 4);
const BYTES: usize = 128;

fn open() -> (Chip, Device) {
    let platform = StandIn::new(1, 0);
    (platform.chips()[0].clone(), platform.open(0).unwrap())
}

/// Each kind of work, on memory that nothing else holds.
fn work(device: &Device, number: usize) -> Result<()> {
    let (streams, block) = (Streams::new(device), device.block(Kind::F64, DIM)?);
    let completion = match number {
        0 => streams.upload(Staged::new(device, BYTES), block),
        1 => streams.download(block, Staged::new(device, BYTES)),
        _ => {
            streams.launch(StreamRole::Critical, Routine::Potrf { a: block, triangle: Uplo::Lower })
        }
    };
    block_on(completion?).map(drop)
}

/// Has each kind of work fail in these steps, and then looks at the device.
fn after_failing(failing: &'static [Step], check: impl Fn(&Device)) {
    for (number, panics) in (0..6).map(|case| (case / 2, case % 2 == 1)) {
        let (chip, device) = open();
        // A paused device can have ended nothing, but nor could it be waited for.
        let paused = failing != [Step::Recording];
        chip.set_quirks(Quirks { failing, panics, paused, ..Quirks::default() });
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&device, number)));
        device.clone().close();
        chip.set_quirks(Quirks::default());
        chip.catch_up();
        assert_eq!(chip.counts().faults, [""; 0], "work {number}, panics: {panics}");
        assert!(format!("{:?}", outcome.unwrap()).contains("has failed"));
        check(&device);
    }
}

fn goes_on(device: &Device) {
    (0..3).for_each(|number| work(device, number).unwrap());
}

fn is_lost(device: &Device) {
    assert!(device.pinned(BYTES).is_err() && device.temporary(Kind::F64, (1, 1)).is_err());
    assert!(format!("{:?}", work(device, 2)).contains("has failed"));
}

#[test]
fn work_that_fails_while_it_is_queued_keeps_its_memory() {
    after_failing(&[Step::Queueing], goes_on);
}

#[test]
fn work_that_gets_no_event_is_waited_for() {
    after_failing(&[Step::Recording], goes_on);
}

#[test]
fn a_device_that_cannot_tell_whether_work_has_ended_neither_frees_nor_reuses_memory() {
    after_failing(&[Step::Querying], is_lost);
    after_failing(&[Step::Recording, Step::Draining], is_lost);
}

#[test]
fn a_destructor_that_panics_fails_only_its_own_copy() {
    struct Spiteful(Staged);
    impl AsRef<[u8]> for Spiteful {
        fn as_ref(&self) -> &[u8] {
            self.0.as_ref()
        }
    }
    impl Drop for Spiteful {
        fn drop(&mut self) {
            panic!("on the device's thread");
        }
    }
    let (chip, device) = open();
    let (streams, block) = (Streams::new(&device), device.block(Kind::F64, DIM).unwrap());
    chip.set_quirks(Quirks { paused: true, ..Quirks::default() });
    let first = streams.upload(Spiteful(Staged::new(&device, BYTES)), block.clone()).unwrap();
    upload(&device, &streams, &[7; BYTES], &block);
    chip.set_quirks(Quirks::default());
    assert!(block_on(first).is_err());
    assert_eq!(download(&device, &streams, &block), [7; BYTES]);
    assert_eq!(chip.counts().faults, [""; 0]);
}
