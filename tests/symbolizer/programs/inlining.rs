use std::hint::black_box;

mod shapes {
    pub struct Grid(pub u64);

    impl Grid {
        #[inline(always)]
        pub fn at(&self, index: u64) -> u64 {
            std::hint::black_box(self.0).wrapping_mul(index)
        }
    }
}

#[inline(never)]
fn work(grid: &shapes::Grid) -> u64 {
    (0..black_box(100)).map(|index| grid.at(index)).fold(0, u64::wrapping_add)
}

fn main() {
    black_box(work(&shapes::Grid(3)));
}
