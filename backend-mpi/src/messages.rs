//! Wrappers of MPI's point-to-point and collective calls. MPI itself aborts the job on an error.

use mpi::request;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Equivalence, Root, Source};

/// The rank that reads the initial state or the checkpoint, and writes the outputs.
pub const ROOT: usize = 0;

/// A type of which a message can hold an array.
pub trait Item: Equivalence + Copy + Default {}
impl<T: Equivalence + Copy + Default> Item for T {}

fn world() -> SimpleCommunicator {
    SimpleCommunicator::world()
}

pub fn rank() -> usize {
    world().rank() as usize
}

pub fn ranks() -> usize {
    world().size() as usize
}

pub fn send<T: Item>(to: usize, items: &[T]) {
    world().process_at_rank(to as i32).send(items);
}

pub fn receive<T: Item>(from: usize) -> Vec<T> {
    world().process_at_rank(from as i32).receive_vec().0
}

/// Sends the `items` of rank `from` to every rank, and returns them.
pub fn broadcast<T: Item>(from: usize, mut items: Vec<T>) -> Vec<T> {
    let (world, mut count) = (world(), items.len());
    let root = world.process_at_rank(from as i32);
    root.broadcast_into(&mut count);
    items.resize(count, T::default());
    // An empty `Vec<u8>` has the dangling pointer 0x1, which Open MPI takes for MPI_IN_PLACE.
    if count > 0 {
        root.broadcast_into(&mut items[..]);
    }
    items
}

pub fn broadcast_text(from: usize, text: &str) -> String {
    String::from_utf8_lossy(&broadcast(from, text.into())).into_owned()
}

/// The `items` of all ranks, concatenated in rank order. Every rank must pass the same length.
pub fn all_gather<T: Item>(items: &[T]) -> Vec<T> {
    let mut all = vec![T::default(); items.len() * ranks()];
    world().all_gather_into(items, &mut all[..]);
    all
}

/// Sends and receives lists of known lengths, and runs `overlapped_work` before waiting.
/// Lists between two ranks arrive in order.
pub fn exchange<'a, T: Item + 'a>(
    outgoing: impl Iterator<Item = (usize, &'a [T])>,
    incoming: impl Iterator<Item = (usize, &'a mut [T])>,
    overlapped_work: impl FnOnce(),
) {
    let world = world();
    request::scope(|scope| {
        let peer = |rank: usize| world.process_at_rank(rank as i32);
        let receives: Vec<_> = (incoming.filter(|(_, items)| !items.is_empty()))
            .map(|(rank, items)| peer(rank).immediate_receive_into(scope, items))
            .collect();
        let sends: Vec<_> = (outgoing.filter(|(_, items)| !items.is_empty()))
            .map(|(rank, items)| peer(rank).immediate_send(scope, items))
            .collect();
        // Finish the requests before unwinding, or MPI aborts without releasing the device.
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(overlapped_work));
        receives.into_iter().chain(sends).for_each(request::Request::wait_without_status);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

/// Sends `lists[rank]` to each rank, and returns the list that each has sent to this rank.
pub fn all_to_all<T: Item>(lists: &[impl AsRef<[T]>]) -> Vec<Vec<T>> {
    let lengths: Vec<usize> = lists.iter().map(|list| list.as_ref().len()).collect();
    let mut expected = vec![0; lists.len()];
    world().all_to_all_into(&lengths[..], &mut expected[..]);
    let mut received: Vec<_> =
        expected.into_iter().map(|count| vec![T::default(); count]).collect();
    let incoming = received.iter_mut().map(Vec::as_mut_slice).enumerate();
    exchange(lists.iter().map(AsRef::as_ref).enumerate(), incoming, || ());
    received
}
