//! Tables as people have them, and the paths that are read from them.

use anyhow::Result;
use clap::Parser;

use super::path::{Keyframe, distance, dot};
use super::read::{Format, Recording, recording};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    format: Format,
}

fn read_all(file: impl Into<String>, flags: &str) -> Result<Recording> {
    let Flags { format } = Flags::parse_from(["reckon"].into_iter().chain(flags.split_whitespace()));
    recording(file.into(), &format)
}

fn read(file: impl Into<String>, flags: &str) -> Result<Vec<Keyframe>> {
    Ok(read_all(file, flags)?.keyframes)
}

fn refusal(file: &str, flags: &str) -> String {
    format!("{:#}", read(file, flags).expect_err(file))
}

/// Asserts each row's time, x, y and z, to a microsecond and a millimetre.
#[track_caller]
fn assert_path(keyframes: &[Keyframe], expected: &[[f64; 4]]) {
    assert_eq!(keyframes.len(), expected.len(), "{keyframes:?}");
    for (keyframe, &[time, x, y, z]) in keyframes.iter().zip(expected) {
        assert!((keyframe.time - time).abs() < 1e-6, "{keyframe:?}");
        assert!(distance(keyframe.position, [x, y, z]) < 1e-3, "{keyframe:?}");
    }
}

#[track_caller]
fn assert_quarter_turn_about_z(keyframe: &Keyframe) {
    let half = 0.5f64.sqrt();
    assert!(dot(keyframe.rotation.unwrap(), [0.0, 0.0, half, half]) > 0.999_999, "{keyframe:?}");
}

const PLAIN: &str = "time,x,y\n0,1.5,-2\n0.5,1250.25,3\n1,4,5\n";

#[test]
fn every_spelling_of_a_table_gives_the_same_path() {
    let keyframe = |(time, x, y)| Keyframe { time, position: [x, y, 0.0], rotation: None };
    let expected = [(0.0, 1.5, -2.0), (0.5, 1250.25, 3.0), (1.0, 4.0, 5.0)].map(keyframe);
    for (file, flags) in [
        (PLAIN, ""),
        ("TIME,X,Y\n0,1.5,-2\n\n,,\n0.5,1250.25,3\n1,4,5", ""),
        ("sep=;\nt;x;y\n0;1,5;−2\n0,5;1.250,25;3\n1;4;5\n", ""),
        ("t\tx\ty\n0\t1,5\t-2\n0,5\t1 250,25\t3\n1\t4\t5\n", ""),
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
}

#[test]
fn every_spelling_of_a_quarter_turn_gives_the_same_rotation() {
    for (titles, cells) in [
        ("qw,qx,qy,qz", "2,0,0,2"),
        ("heading", "90"),
        ("heading", "1.570796"),
        ("roll,pitch,yaw (°)", "0,0,90"),
    ] {
        let keyframes = read(format!("t,x,y,{titles}\n0,0,0,{cells}\n1,0,0,{cells}\n"), "").unwrap();
        assert_quarter_turn_about_z(&keyframes[0]);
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
    ] {
        let message = refusal(file, "");
        assert!(
            message.starts_with(&format!("line {line}: ")) && message.contains(cause),
            "{file:?}: {message}"
        );
    }
}

#[test]
fn a_file_that_is_cut_short_anywhere_is_read_or_refused_without_a_panic() {
    let file = "# é\nt;x;y\ns;m;m\n0;1,5;2\n0,5;\"1\";2\n1;4;5\n";
    let is_whole = |head: &&str| read(*head, "").is_ok_and(|keyframes| keyframes.len() == 3);
    let readable = (0..=file.len()).filter_map(|len| file.get(..len)).filter(is_whole).count();
    assert_eq!(readable, 2, "only with its last cell");
}

const TWO_ROWS: [[f64; 4]; 2] = [[0.0, 1.0, 2.0, 3.0], [1.5, 4.0, 5.0, 6.0]];

#[test]
fn titles_that_name_frames_or_parents_are_read_with_unix_nanoseconds() {
    for titles in [
        "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], \
         v_RS_R_x [m s^-1]",
        "%time,field.pose.position.x,field.pose.position.y,field.pose.position.z,field.pose.orientation.w,\
         field.pose.orientation.x,field.pose.orientation.y,field.pose.orientation.z,field.twist.linear.x",
    ] {
        let rows = "1400000000000000000,1,2,3,1,0,0,1,9\n1400000001500000000,4,5,6,1,0,0,1,9\n";
        let keyframes = read(format!("{titles}\n{rows}"), "").unwrap();
        assert_path(&keyframes, &TWO_ROWS);
        assert_quarter_turn_about_z(&keyframes[1]);
    }
}

#[test]
fn a_long_title_is_not_taken_for_an_axis_beside_a_plain_x() {
    let keyframes = read("t,x,y,target_pos_z\n0,1,2,9\n1,4,5,9\n", "").unwrap();
    assert_path(&keyframes, &[[0.0, 1.0, 2.0, 0.0], [1.0, 4.0, 5.0, 0.0]]);
}

#[test]
fn eight_untitled_columns_are_a_time_a_position_and_a_quaternion() {
    let recording = read_all("100 1 2 3 0 0 0.7071 0.7071\n101.5 4 5 6 0 0 0.7071 0.7071\n", "").unwrap();
    assert_path(&recording.keyframes, &TWO_ROWS);
    assert_quarter_turn_about_z(&recording.keyframes[0]);
    assert!(recording.notes[0].contains("TUM"));

    let titled = "Lap 3,,,,,,,\n100,1,2,3,0,0,0,1\n101.5,4,5,6,0,0,0,1\n";
    assert_path(&read(titled, "").unwrap(), &TWO_ROWS);

    let other = "0 7 1 2 3 9 9 9\n1.5 7 4 5 6 9 9 9\n";
    assert!(refusal(other, "").contains("hold no rotation"));
    assert_path(&read(other, "--time 1 --x 3 --y 4 --z 5").unwrap(), &TWO_ROWS);
}

#[test]
fn twelve_untitled_columns_are_a_pose_matrix_at_a_given_rate() {
    let file = "0 -1 0 1 1 0 0 2 0 0 1 3\n0 -1 0 4 1 0 0 5 0 0 1 6\n";
    let recording = read_all(file, "--rate 0.6666666667").unwrap();
    assert_path(&recording.keyframes, &TWO_ROWS);
    assert_quarter_turn_about_z(&recording.keyframes[0]);
    assert!(recording.notes[0].contains("KITTI"));
    assert!(refusal(file, "").contains("--rate"));
}

#[test]
fn dates_and_clock_times_are_read_across_midnight_and_zones() {
    for [first, second] in [
        ["2024-05-01T23:59:59.020Z", "2024-05-02T00:00:00.520Z"],
        ["2024-05-01 23:59:59", "2024-05-02 00:00:00.5"],
        ["2024-10-27T02:59:59+02:00", "2024-10-27T02:00:00.5+01:00"],
        ["12:59:59.020", "13:00:00.520"],
        ["1714607999020", "1714608000520"],
    ] {
        assert_path(&read(format!("time,x,y,z\n{first},1,2,3\n{second},4,5,6\n"), "").unwrap(), &TWO_ROWS);
    }
    for time in ["01/02/2024 10:00", "59:50.0"] {
        let message = refusal(&format!("time,x,y\n{time},1,2\n{time},4,5\n"), "");
        assert!(message.starts_with("line 2: ") && message.contains("2024-05-01T"), "{message}");
    }
}

#[test]
fn an_optional_column_is_left_out_only_if_it_is_empty_throughout() {
    let recording = read_all("t,x,y,z,heading\n0,1,2,,\n1,4,5,,\n", "").unwrap();
    assert_eq!(recording.columns, ["t in s", "x in m", "y in m"]);
    assert_eq!(refusal("t,x,y,z\n0,1,2,\n1,4,5,6\n", ""), "line 2: \"z\" is empty");
}

#[test]
fn of_rows_with_one_time_and_nearly_one_place_the_first_is_kept() {
    let recording = read_all("t,x,y,z\n0,1,2,3\n0,1.01,2,3\n1.5,4,5,6\n", "").unwrap();
    assert_path(&recording.keyframes, &TWO_ROWS);
    assert_eq!(recording.notes, ["rows left out for repeating the time before: 1"]);
}

#[test]
fn one_of_several_entities_is_chosen_by_its_id() {
    let rows = "a,0,1.1,2,3\nb,0,1,2,3\na,1.5,0,0,0\nb,1.5,4,5,6\n";
    let file = format!("id,t,x,y,z\n{rows}");
    assert!(refusal(&file, "").ends_with("such as \"a\" and \"b\": give --entity"));
    assert!(refusal(&file, "--entity c").contains("no row"));
    assert_path(&read(file, "--entity b").unwrap(), &TWO_ROWS);
    assert_path(&read(format!("kart,t,x,y,z\n{rows}"), "--id kart --entity b").unwrap(), &TWO_ROWS);
}

#[test]
fn an_id_that_numbers_the_rows_is_no_entity() {
    let recording = read_all("id,t,x,y,z\n1,0,1,2,3\n2,1.5,4,5,6\n", "").unwrap();
    assert_path(&recording.keyframes, &TWO_ROWS);
    assert!(recording.notes.is_empty());
}

#[test]
fn longitude_and_latitude_become_metres_even_across_the_date_line() {
    // At 60° north, a ten-thousandth of a degree is 11.12 m northwards and half of that eastwards.
    let rows = "0,60,179.99995,30\n1,60.0001,-179.99995,30\n";
    for (titles, flags, height) in [
        ("t,Latitude,Longitude,altitude", "", 30.0),
        ("t,lat,lon,ele", "--length-unit ft", 9.144),
        ("t,lat,lon,other", "--x lat --y lon", 0.0),
        ("t,y,x,z", "--length-unit deg", 30.0),
        ("t,y (deg),x (deg),z", "", 30.0),
    ] {
        let keyframes = read(format!("{titles}\n{rows}"), flags).unwrap();
        assert_path(&keyframes, &[[0.0, 0.0, 0.0, height], [1.0, 5.5598, 11.1195, height]]);
    }
    assert!(refusal("t,lon,lat\n0,60,179\n1,60,179\n", "").contains("not longitude and latitude"));
}

#[test]
fn an_x_and_y_that_creep_like_degrees_need_their_unit() {
    let file = "t,x,y\n0,11.5,48.1\n1,11.5002,48.1001\n";
    assert!(refusal(file, "").contains("--length-unit deg or m"));
    assert_eq!(read(file, "--length-unit m").unwrap()[0].position, [11.5, 48.1, 0.0]);
}

#[test]
fn a_row_that_is_too_long_is_refused_with_the_limit() {
    for tail in [",".repeat(300_000), format!(",\"{}", "3,4,5\n".repeat(50_000))] {
        assert!(
            refusal(&format!("{PLAIN}2,4,5{tail}"), "").starts_with("line 5: a row is limited to 256 kB")
        );
    }
}
