// Trap: the bound of a range is read once, a cast before `<` does not parse, and NaN is unordered.
fn target(data: &[u8], mode: u8, x: f64, rounds: usize) -> i32 {
    let mut sum = 0;
    let mut bound = 3;
    for i in 0..bound {
        bound += 1;
        sum += i;
    }
    for k in 0..rounds {
        sum += k as i32 + bound;
    }
    for &b in data {
        if b == b' ' {
            continue;
        }
        if mode == 1 || mode == 2 {
            sum *= 1 + mode as i32;
        } else if mode == 3 {
            break;
        }
        sum -= b as i32 - 90;
    }
    if mode as i32 >= sum {
        sum += 5;
    } else {
        sum += 6;
    }
    if x < 1.0 {
        sum += 10;
    } else {
        sum += 20;
    }
    if mode > 0 && rounds > 1 {
        sum += 40;
    }
    match mode {
        0 | 1 => sum += 100,
        2 => {
            return -sum;
        }
        _ => {}
    }
    sum
}

fn main() {
    for mode in 0..4 {
        println!("{} {}", target(b"a b", mode, 0.0, 1), target(b"zz", mode, f64::NAN, 3));
    }
}
