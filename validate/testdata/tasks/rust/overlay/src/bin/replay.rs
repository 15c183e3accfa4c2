//! Prints the messages that a script file holds.

fn main() -> std::io::Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or_default();
    let script = std::fs::read(path)?;
    match phrasebook::decode(&String::from_utf8_lossy(&script)) {
        Ok(messages) => messages.iter().for_each(|m| println!("{m}")),
        Err(phrasebook::Error(line)) => println!("error on line {line}"),
    }
    Ok(())
}
