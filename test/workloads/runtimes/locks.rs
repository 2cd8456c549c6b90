// locks SECONDS: want_* wait for a Mutex and an RwLock that hold_* keep, while a third thread waits on a Condvar.
use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{sleep, spawn};
use std::time::Duration;

static CACHE: Mutex<u64> = Mutex::new(0);
static TABLE: RwLock<u64> = RwLock::new(0);
static QUEUE: Mutex<u64> = Mutex::new(0);
static FILLED: Condvar = Condvar::new();

fn nap(ms: u64) { sleep(Duration::from_millis(ms)) }

#[inline(never)] fn hold_cache() { { let _guard = CACHE.lock(); nap(10); } nap(3) }
#[inline(never)] fn want_cache() { *CACHE.lock().unwrap() += 1; nap(1) }
#[inline(never)] fn hold_table() { { let _guard = TABLE.write(); nap(10); } nap(3) }
#[inline(never)] fn want_table() { drop(TABLE.read()); nap(1) }
#[inline(never)] fn await_queue() { drop(FILLED.wait(QUEUE.lock().unwrap())) }

fn main() {
    // After two notifications a Condvar waits on the same value as a Mutex does.
    FILLED.notify_one();
    FILLED.notify_one();
    for step in [hold_cache, want_cache, hold_table, want_table, await_queue] { spawn(move || loop { step() }); }
    sleep(Duration::from_secs_f64(std::env::args().nth(1).unwrap().parse().unwrap()));
}
