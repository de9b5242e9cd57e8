//! MPI as the wire between ranks.

use std::any::Any;
use std::sync::Arc;

use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

use super::ranks::{Ranks, Wire};

struct World;

impl Wire for World {
    fn send(&self, to: usize, bytes: &[u8]) {
        SimpleCommunicator::world().process_at_rank(to as i32).send(bytes);
    }

    fn receive(&self, from: usize) -> Vec<u8> {
        SimpleCommunicator::world().process_at_rank(from as i32).receive_vec().0
    }
}

pub(super) fn join() -> Result<(Arc<Ranks>, Box<dyn Any>), &'static str> {
    // The fit runs on a thread of the pool, which makes one call at a time.
    let (universe, _) = mpi::initialize_with_threading(Threading::Serialized)
        .filter(|(_, threading)| *threading >= Threading::Serialized)
        .ok_or("this MPI library takes no calls from a second thread; use one with MPI_THREAD_SERIALIZED")?;
    let world = universe.world();
    Ok((Arc::new(Ranks::new(World, world.rank() as usize, world.size() as usize)), Box::new(universe)))
}
