// orders SECONDS: main calls serve, which calls checkout, which spins in price.
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

static TOTAL: AtomicU64 = AtomicU64::new(0);

struct Cart<T>(T);

impl<T: Copy + Into<u64>> Cart<T> {
    #[inline(never)]
    fn price(&self) {
        for i in 0..200_000 {
            TOTAL.store(self.0.into() + i, Ordering::Relaxed);
        }
    }
}

#[inline(never)]
fn checkout() {
    Cart(3u32).price();
    TOTAL.fetch_add(1, Ordering::Relaxed);
}

#[inline(never)]
fn serve(seconds: f64) {
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        checkout();
    }
}

fn main() {
    println!("ready");
    serve(std::env::args().nth(1).unwrap().parse().unwrap());
    TOTAL.fetch_add(1, Ordering::Relaxed);
}
