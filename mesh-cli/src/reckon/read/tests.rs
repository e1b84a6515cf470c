use clap::Parser;

use super::*;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    format: Format,
}

fn read(file: impl AsRef<[u8]>, flags: &str) -> Result<Vec<Keyframe>> {
    let Flags { format } = Flags::parse_from(["reckon"].into_iter().chain(flags.split_whitespace()));
    Ok(recording(file.as_ref(), &format)?.keyframes)
}

const PLAIN: &str = "time,x,y\n0,1.5,-2\n0.5,1250.25,3\n1,4,5\n";

#[test]
fn every_spelling_of_a_table_gives_the_same_path() {
    let keyframe = |(time, x, y)| Keyframe { time, position: [x, y, 0.0], rotation: None };
    let expected = [(0.0, 1.5, -2.0), (0.5, 1250.25, 3.0), (1.0, 4.0, 5.0)].map(keyframe);
    for (file, flags) in [
        (PLAIN, ""),
        ("\u{feff}TIME,X,Y\r\n0,1.5,-2\r\n\r\n,,\r\n0.5,1250.25,3\r\n1,4,5", ""),
        ("sep=;\nt;x;y\n0;1,5;−2\n0,5;1.250,25;3\n1;4;5\n", ""),
        ("t\tx\ty\r0\t1,5\t-2\r0,5\t1 250,25\t3\r1\t4\t5\r", ""),
        ("t x y\n0,0 1,5 -2,0\n0,5 1250,25 3,0\n1,0 4,0 5,0\n", ""),
        (
            "# x and y by hand\n# time (s)  pos_x  pos_y\n  0  1.5\t-2\n# lap 2\n0.5 1250.25 3\n1 4 5 # end\n",
            "",
        ),
        (
            "Lap 3\nRates,60,60,60\n\nY Position,Car,Time [s],PosX\n-2,\"a,b\",0,1.5\n3,,0.5,\"1,250.25\"\n5,,1,4\n",
            "",
        ),
        ("time, x, y,\nms, cm, m,\n---,---,---\n7000, 150, -2,\n7500, 125025, 3,\n8000, 400, 5,\n", ""),
        ("time_ms,x,y\n0,1.5,-2\n0,1.5,-2\ntime_ms,x,y\n500,1250.25,3\n1000,4,5\n", ""),
        ("time,x,y\n0,1.5,-2\n5e5,1250.25,3\n1e6,4,5\n", "--time-unit us"),
        ("Zeit,Ost,Nord\n0,1.5,-2\n0.5,1250.25,3\n1,4,5\n", "--time zeit --x Ost --y 3"),
        ("time,x,z\n0,1.5,-2\n0.5,1250.25,3\n1,4,5\n", "--y z"),
        ("10 7 1.5 -2\n11 7 1250.25 3\n12 7 4 5\n", "--time 1 --x 3 --y 4 --rate 2"),
    ] {
        assert_eq!(
            read(file, flags).unwrap_or_else(|error| panic!("{file:?}: {error}")),
            expected,
            "{file:?}"
        );
    }
    let utf16: Vec<u8> = format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16, "").unwrap(), expected);
}

#[test]
fn every_spelling_of_a_quarter_turn_gives_the_same_rotation() {
    let half = 0.5f64.sqrt();
    for (titles, cells) in [
        ("qw,qx,qy,qz", "2,0,0,2"),
        ("heading", "90"),
        ("heading", "1.570796"),
        ("roll,pitch,yaw (°)", "0,0,90"),
    ] {
        let keyframes = read(format!("t,x,y,{titles}\n0,0,0,{cells}\n1,0,0,{cells}\n"), "").unwrap();
        assert!(dot(keyframes[0].rotation.unwrap(), [0.0, 0.0, half, half]) > 0.999_999, "{titles}");
    }
}

#[test]
fn what_cannot_be_read_with_certainty_is_refused_with_its_line_and_cause() {
    for (file, line, cause) in [
        ("t,x,y\n0,1,2\n\n\n1,NaN,2\n2,1,2\n", 5, "\"NaN\", which is not a finite number"),
        ("t,x,y\n0,1,2\n#DIV/0!,1,2\n2,1,2\n", 3, "#DIV/0!"),
        ("t,x,y\n0,,2\n1,1,2\n2,1,2\n", 2, "\"x\" is empty"),
        ("t;x;y\n0;1,250;2\n1;1,500;2\n", 2, "--decimal"),
        ("t;x;y\n0;1.5;2\n1;1,5;2\n", 3, "decimal point"),
        ("t,x,y\n0,1,2\n1,1,5,2\n", 3, "4 cells where line 1 has 3"),
        ("t x y z\n0 1 2 3\n1 1 3\n", 3, "a cell is missing"),
        ("t,x,y\n0,1,2\n1,1,2\n1,5,2\n", 4, "not after"),
        ("t,x,y\n0,1,2\n40,1,2\n80,1,2\n", 3, "--time-unit"),
        ("frame,x,y\n0,1,2\n1,1,2\n", 1, "--rate"),
        ("t,x (px),y\n0,1,2\n1,1,2\n", 1, "--length-unit"),
        ("t,x,pos_x,y\n0,1,2,3\n1,1,2,3\n", 1, "--x 2 or --x 3"),
        ("t,x,north\n0,1,2\n1,1,2\n", 1, "--y"),
        ("0,1,2\n1,1,2\n", 1, "--time"),
        ("t,x,y,qx,qy,qz,qw\n0,1,2,0,0,0,0\n", 2, "no rotation"),
        ("t,x,y\n0,1,2\n1,1,2\n2,1,2\n1e9,1,2\n", 5, "six hours"),
    ] {
        let message = read(file, "").expect_err(file).to_string();
        assert!(
            message.starts_with(&format!("line {line}: ")) && message.contains(cause),
            "{file:?}: {message}"
        );
    }
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_read_or_refused_without_a_panic() {
    let file = "# é\nt;x;y\ns;m;m\n0;1,5;2\n0,5;\"1\";2\n1;4;5\n".as_bytes();
    let readable = (0..=file.len()).filter(|&len| read(&file[..len], "").is_ok()).count();
    assert_eq!(readable, 2, "only with its last cell");
}
