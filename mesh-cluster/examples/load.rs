//! How many checkpoints an etcd takes in a second, written as 16 servers would write them if they never paused.
//!
//! `cargo run -p mesh-cluster --features etcd --example load -- URL...` writes under `mesh-load/` for 10 s, and then deletes that.

use std::time::{Duration, Instant};

use etcd_client::{Client, DeleteOptions, Error, Txn, TxnOp};

const SERVERS: u32 = 16;
const KEYS: u32 = 124;
const RUN_FOR: Duration = Duration::from_secs(10);

/// Returns how many keys it has written.
async fn write(mut client: Client, server: u32) -> Result<u32, Error> {
    let (began, mut written) = (Instant::now(), 0);
    while began.elapsed() < RUN_FOR {
        let key = |number: u32| format!("mesh-load/checkpoint/{server:016x}/e{:016x}", number % 2000);
        let puts: Vec<_> =
            (written..written + KEYS).map(|number| TxnOp::put(key(number), [0; 70], None)).collect();
        client.txn(Txn::new().and_then(puts)).await?;
        written += KEYS;
    }
    Ok(written)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut client = Client::connect(std::env::args().skip(1).collect::<Vec<_>>(), None).await?;
        let writers: Vec<_> =
            (0..SERVERS).map(|server| tokio::spawn(write(client.clone(), server))).collect();
        let mut written = 0;
        for writer in writers {
            written += writer.await??;
        }
        println!("{} keys a second", u64::from(written) / RUN_FOR.as_secs());
        client.delete("mesh-load/", Some(DeleteOptions::new().with_prefix())).await?;
        Ok(())
    })
}
