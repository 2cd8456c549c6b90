// Panics through a function in one call of five.
#[inline(never)]
fn risky(round: u32) -> u32 {
    assert!(round % 5 != 0);
    round
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let caught = (0..50).filter(|&round| std::panic::catch_unwind(|| risky(std::hint::black_box(round))).is_err());
    println!("caught {}", caught.count());
}
