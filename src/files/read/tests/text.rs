use super::*;

const ROWS: &str = "2024-01-01,1.5\n2024-01-02,2\n2024-01-03,-3.25\n";
const CLEAN: &str = "ds:Utf8[2024-01-01|2024-01-02|2024-01-03] y:Float64[1.5|2.0|-3.25]";

fn refusal(text: impl AsRef<[u8]>) -> Result<Read> {
    read_with(text, &ReadOptions::default())
}

fn with_role(name: &str, role: Role) -> ReadOptions {
    ReadOptions { roles: vec![(name.to_owned(), role)], ..ReadOptions::default() }
}

#[test]
fn a_clean_file_needs_no_remark() {
    let read = read(format!("ds,y\n{ROWS}"));
    assert_eq!((read.shown(), read.remarks()), (CLEAN.to_owned(), String::new()));
}

#[test]
fn titles_units_and_footers_are_skipped_with_a_remark() {
    for (above, between, below, remark) in [
        ("Sales, by day\n\n", "", "", "above the table 1 line, from line 1 (\"Sales, by day\")"),
        ("Report,\n,\n", "", ",\n,\n", "above the table 1 line"),
        ("Station,1234\nDate,2024-05-01\n\n", "", "", "above the table 2 lines"),
        ("# made by hand\n# twice\n", "", "", "above the table 2 lines"),
        ("2024\n", "", "", "above the table 1 line"),
        ("", "UTC,kW\n", "", "below the header 1 line, from line 2"),
        ("", "-,-\n", "", "below the header 1 line"),
        ("", "", "Total,0.25\n", "after the table 1 line, from line 5"),
        ("", "", "\nSource: the office, 2024, revised\n(3 rows)", "after the table 2 lines"),
        ("", "", "Exported 2024-05-01 12:00,\n", "after the table 1 line"),
        ("", "", "ds,y\n", "1 line"),
    ] {
        let read = read(format!("{above}ds,y\n{between}{ROWS}{below}"));
        assert_eq!(read.shown(), CLEAN, "{above}{between}{below}");
        assert!(read.remarks().contains(remark), "{}", read.remarks());
    }
}

#[test]
fn three_hundred_lines_of_preamble_are_found_unaided() {
    let read = read(format!("{}ds,y\n{}", "Remark,none\n".repeat(300), ROWS.repeat(400)));
    assert_eq!((shown(&read.table.slice(0, 3)).as_str(), read.table.num_rows()), (CLEAN, 1200));
}

#[test]
fn margins_and_repeated_headers_make_no_columns_or_rows() {
    for text in [
        "ds,y,\n2024-01-01,1.5,\n2024-01-02,2,\n2024-01-03,-3.25,\n",
        "ds,y\n2024-01-01,1.5,\n2024-01-02,2,\n2024-01-03,-3.25,\n",
        ",,\n,ds,y\n,2024-01-01,1.5\n,2024-01-02,2\n,2024-01-03,-3.25\n",
        "ds,y\n2024-01-01,1.5\n\u{feff}ds,y\n2024-01-02,2\n# pause\n\n2024-01-03,-3.25",
        "sep=;\nds;y\n2024-01-01;1,5\n2024-01-02;2\n2024-01-03;-3,25\n\x1a",
        "# ds y\n2024-01-01  1.5\n 2024-01-02 2 \n2024-01-03 -3.25\n",
    ] {
        assert_eq!(read(text).shown(), CLEAN, "{text}");
    }
}

#[test]
fn headers_are_told_from_data() {
    for (text, expected) in [
        ("1.5\n2\n3\n", "column_1:Float64[1.5|2.0|3.0]"),
        ("NA\n2\n3\n", "column_1:Int64[|2|3]"),
        ("2024-01,5\n2024-02,6\n", "column_1:Utf8[2024-01|2024-02] column_2:Int64[5|6]"),
        ("1,5\n2,7\n3,2\n", "column_1:Int64[1|2|3] column_2:Int64[5|7|2]"),
        ("on\noff\non\n", "column_1:Utf8[on|off|on]"),
        ("load\n1,\n2,\n", "load:Int64[1|2]"),
        ("sep=,\nload\nabout 1.5\n2\n", "load:Int64[2]"),
        ("# Source: us\n1\n2\n", "column_1:Int64[1|2]"),
        ("k n\n\"a b\" 1\nc 2\n", "k:Utf8[a b|c] n:Int64[1|2]"),
        ("a,b\n--,--\n2024-01,2\n", "a:Utf8[2024-01] b:Int64[2]"),
        (
            ",v,v\nsite,7,b\nwhen,,\n2024-01,1,2\n2024-02,3,4\n",
            "when:Utf8[2024-01|2024-02] v_7:Int64[1|3] v_b:Int64[2|4]",
        ),
        ("k,n\nvalue,1;2\ny,1\nc,2\nd,3\ne,4\n", "k:Utf8[value|y|c|d|e] n:Int64[|1|2|3|4]"),
        ("Load, hourly\nk,a,b\nx,1,2\nz,3,4\n", "k:Utf8[x|z] a:Int64[1|3] b:Int64[2|4]"),
        ("k,n\n---,---\n7,\nb,2\nc,3\nd,4\n", "k:Utf8[7|b|c|d] n:Int64[|2|3|4]"),
        ("mode\non\noff\n", "mode:Utf8[on|off]"),
        ("when,101,102\n2024-01,5,6\n", "when:Utf8[2024-01] 101:Int64[5] 102:Int64[6]"),
        (",0\n0,7\n1,8\n", "index:Int64[0|1] 0:Int64[7|8]"),
        ("\"v\"\n\"1\",7\n\"2\",8\n", "index:Int64[1|2] v:Int64[7|8]"),
        (" A , A ,\n1,2,3\n", "A:Int64[1] A_2:Int64[2] column_3:Int64[3]"),
        ("from,to\na,b\nb,a\n", "from:Utf8[a|b] to:Utf8[b|a]"),
    ] {
        assert_eq!(read(text).shown(), expected, "{text}");
    }
    assert!(read(format!("0\n{}", "0.5\n1.0\n".repeat(10))).shown().starts_with("0:Float64[0.5|"));
    assert!(read(format!("0\n{}", "0.5\n-0.5\n".repeat(10))).shown().contains("[0.0|0.5|"));
    assert!(read("1\n2\n").remarks().contains("found no header"));
    assert!(read(",y\n0,7\n1,8\n").tag("index", "periodik:index").is_some());
}

#[test]
fn flags_overrule_inference() {
    let options = ReadOptions { skip_rows: Some(1), header: Some(true), ..ReadOptions::default() };
    assert_eq!(read_with("5\n6\n7\n", &options).unwrap().shown(), "6:Int64[7]");
    let options = ReadOptions { header: Some(false), ..ReadOptions::default() };
    assert_eq!(read_with("a\nb\n", &options).unwrap().shown(), "column_1:Utf8[a|b]");
    let options = ReadOptions { nulls: vec!["-999".into()], ..ReadOptions::default() };
    assert_eq!(read_with("y\n1\n-999.0\n-999\n", &options).unwrap().shown(), "y:Int64[1||]");
    let options = ReadOptions { skip_rows: Some(9), ..ReadOptions::default() };
    assert_refused(read_with("y\n1", &options), "is empty");
}

#[test]
fn a_blank_line_is_a_gap_only_where_rows_are_the_clock() {
    assert_eq!(read("y\n1\n\n3\n\"\"\n\n\n").shown(), "y:Int64[1||3|]");
    assert_eq!(read("a,b\n3,1\n,\n2,2\n").shown(), "a:Int64[3||2] b:Int64[1||2]");
    assert_eq!(read("t,y\n1,5\n,\n\n2,4\n").shown(), "t:Int64[1|2] y:Int64[5|4]");
    assert_eq!(read("y\n\n1\n\n2\n\n3\n\n4\n\n5\n\n6\n").shown(), "y:Int64[1|2|3|4|5|6]");
}

#[test]
fn decimal_marks_are_settled_by_the_column_then_the_file() {
    for (text, expected) in [
        ("y\n1,5\n2\n-0,25\n", "y:Float64[1.5|2.0|-0.25]"),
        ("1,5\n2,05\n", "column_1:Float64[1.5|2.05]"),
        ("y\n1,234.5\n987\n", "y:Float64[1234.5|987.0]"),
        ("a;b\n1.234;0,5\n987;1\n", "a:Float64[1234.0|987.0] b:Float64[0.5|1.0]"),
        ("a;b\n1.234;0.5\n987;1\n", "a:Float64[1.234|987.0] b:Float64[0.5|1.0]"),
        ("a,b\n\"1,234\",1\n987,2\n", "a:Float64[1234.0|987.0] b:Int64[1|2]"),
        ("a;b\n1.3.2024;1,5\n2.3.2024;2\n", "a:Utf8[1.3.2024|2.3.2024] b:Float64[1.5|2.0]"),
    ] {
        assert_eq!(read(text).shown(), expected, "{text}");
    }
    let doubtful = "a;b\n1.234;1\n987;2\n";
    assert_refused(refusal(doubtful), "line 2 holds \"1.234\", where the mark may");
    let options = ReadOptions { decimal: Some(DecimalMark::Comma), ..ReadOptions::default() };
    assert!(read_with(doubtful, &options).unwrap().shown().starts_with("a:Float64[1234.0|987.0]"));
    assert_refused(refusal("3,5\n2,7\n"), "may be one number or two");
}

#[test]
fn ids_lose_nothing() {
    for (cells, expected) in [
        (["007", "12"], "Utf8[007|12]"),
        (["NA", "EU"], "Utf8[NA|EU]"),
        (["192.168.100.101", "192.168.100.102"], "Utf8[192.168.100.101|192.168.100.102]"),
        (["18446744073709551615", "1"], "Utf8[18446744073709551615|1]"),
        (["9007199254740993", "-1"], "Int64[9007199254740993|-1]"),
    ] {
        let read = read(format!("key,y\n{},1\n{},2\n", cells[0], cells[1]));
        assert_eq!(read.shown(), format!("key:{expected} y:Int64[1|2]"));
    }
    let named = read_with("v,y\n1.10,1\n1.1,2\nNA,3\n", &with_role("V", Role::Id)).unwrap();
    assert!(named.shown().starts_with("v:Utf8[1.10|1.1|NA]"));
    let named = read_with("n\n007\n012\n", &with_role("n", Role::Value)).unwrap();
    assert_eq!(named.shown(), "n:Float64[7.0|12.0]");

    let nodes =
        read_with("from,w\nstart,1\n1,2\n2,3\n3,4\nsum,5\n", &with_role("from", Role::Text));
    assert!(nodes.unwrap().shown().starts_with("from:Utf8[start|1|2|3|sum]"));

    let stores: String = (0..400).map(|row| format!("{},{row}\n", row / 10)).collect();
    let read = read(format!("store,sales\n{stores}{}", "web,1\n".repeat(10)));
    assert!(read.shown().contains("|39|web|web"));
    let totals = "key,t,y\na,1,1\na,2,2\nTotal,1,3\nTotal,2,4\n(4 rows)\n";
    assert!(super::read(totals).shown().starts_with("key:Utf8[a|a|Total|Total]"));
}

#[test]
fn types_come_from_the_whole_file() {
    let integers: String = (0..12_000).map(|row| format!("{row},true,\n")).collect();
    let read = read(format!("a,b,c\n{integers}0.5,FALSE,NA\n1,,7\n"));
    assert!(read.dataset.parts() > 10);
    assert_eq!(
        shown(&read.table.slice(11_999, 3)),
        "a:Float64[11999.0|0.5|1.0] b:Boolean[true|false|] c:Int64[||7]"
    );
    assert_eq!(read.locate(12_000), "input, line 12002");
}

#[test]
fn words_among_numbers_are_never_lost_in_silence() {
    let rows = |every: usize| -> String {
        let cell = |row: usize| {
            if row.is_multiple_of(every) { "offline".into() } else { format!("{row}.5") }
        };
        (0..100).map(|row| format!("{row},{}\n", cell(row))).collect()
    };
    let few = read(format!("t,load\n{}", rows(50)));
    assert_eq!(shown(&few.table.slice(0, 2)), "t:Int64[0|1] load:Float64[|1.5]");
    assert!(
        few.remarks().contains("2 cells of column `load` with no number: line 2 holds \"offline\"")
    );

    let many = read(format!("t,load\n{}", rows(4)));
    assert_eq!(many.tag("load", "periodik:not_numeric").unwrap(), "line 2 holds \"offline\"");
    let units = read("t,load\n1,1.5 kW\n2,2.5 kg\n");
    assert_eq!(units.tag("load", "periodik:not_numeric").unwrap(), "line 2 holds \"1.5 kW\"");
}

#[test]
fn quotes_hold_delimiters_lines_and_quotes() {
    let text =
        "k,y\n\"a,\n\"\"b\"\"\",1\n5\" pipe,2\n\"x \\\"y\\\", z\",3\n\"C:\\\",4\n\"Big\" pump,5\n";
    let read = read(text);
    let keys = "k:Utf8[a,\n\"b\"|5\" pipe|x \"y\", z|C:\\|\"Big\" pump]";
    assert_eq!(read.shown(), format!("{keys} y:Int64[1|2|3|4|5]"));
    assert_eq!(read.locate(1), "input, line 4");
}

#[test]
fn verbatim_cells_are_the_users_own() {
    let mut read = read("k;y\n a;1.234,50\nb;NA\n");
    let verbatim =
        |read: &Read| shown(&read.dataset.read_verbatim(0).unwrap().next().unwrap().unwrap());
    assert_eq!(verbatim(&read), "k:Utf8[ a|b] y:Utf8[1.234,50|NA]");
    read.dataset.repeat_typed();
    assert_eq!(verbatim(&read), "k:Utf8[ a|b] y:Float64[1234.5|]");
}

#[test]
fn other_encodings_are_read() {
    let late = [b"city,y\n", &b"Bonn,1\n".repeat(30_000)[..], b"K\xf6ln \x80,2\n"].concat();
    let read = read(late);
    assert_eq!(shown(&read.table.slice(30_000, 1)), "city:Utf8[Köln €] y:Int64[2]");
    assert!(read.remarks().contains("Windows-1252"));

    let options = ReadOptions { encoding: Some(encoding_rs::SHIFT_JIS), ..ReadOptions::default() };
    assert_eq!(read_with(b"\x93\x8c\x8b\x9e\n1\n", &options).unwrap().shown(), "東京:Int64[1]");
}

#[test]
fn csv_and_json_hold_the_same_text_in_every_encoding() {
    for text in ["£,y\nµg/m³,1\n", "{\"£\":\"µg/m³\",\"y\":1}\n"] {
        let mut files = vec![encoding_rs::WINDOWS_1252.encode(text).0.into_owned()];
        for text in [text.to_owned(), format!("\u{feff}{text}")] {
            files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
            files.push(text.into_bytes());
        }
        for bytes in files {
            assert_eq!(read(&bytes).shown(), "£:Utf8[µg/m³] y:Int64[1]", "{bytes:?}");
        }
    }
    let marked = b"\xef\xbb\xbf{\"k\":\"a\"}\n{\"k\":\"\xf6\"}\n";
    assert_refused(refusal(marked), "line 2 is not UTF-8 text");
}

#[test]
fn neither_a_seam_nor_a_skipped_title_makes_utf8_look_invalid() {
    let options = ReadOptions { skip_rows: Some(1), ..ReadOptions::default() };
    // Rows of seven bytes, shifted so that a seam falls on each byte of one.
    for shift in 1..=7 {
        let table = format!("{},y\n{}", "k".repeat(shift), "🌊,1\n".repeat(40_000));
        let read = read_with([b"K\xf6ln\n", table.as_bytes()].concat(), &options).unwrap();
        assert!(shown(&read.table.slice(39_999, 1)).ends_with(":Utf8[🌊] y:Int64[1]"));
    }
    let json = read_with(b"{\"k\":\"K\xf6ln\"}\n", &options).unwrap();
    assert_eq!(json.shown(), "k:Utf8[Köln]");
}

#[test]
fn damage_is_an_error_that_names_the_file_and_the_place() {
    let packed = gzip(format!("ds,y\n{ROWS}").as_bytes());
    for (bytes, message) in [
        (&b""[..], "input is empty"),
        (b"\xef\xbb\xbf\r\n \n", "input is empty"),
        (b"ds,y\n", "input has no rows"),
        (b"t,y\n1,2\n2,3\n3,4,5\n4,5\n", "input: line 4 (\"3, 4, 5\") has 3 cells"),
        (b"ds,y\n2024-01-01,1,5\n2024-01-02,2,5\n", "has 3 cells, but the table has 2 columns"),
        (b"t,y\n1,2\n2,\"3\n3,4\n", "input: line 3 opens a quote that is not closed"),
        (b"t,y\n1,2\n\"2,3\n3,4\n\"4\",5\n", "line 3 opens a quote"),
        (b"ds,y\n2024-01-01,1\n2024-01-02,2\n2024-01-0", "ends in the middle of line 4"),
        (b"t,y\n1,2\n\0\0\0", "line 3 holds a zero byte"),
        (b"\"t,y\"\n\"1,2.5\"\n\"a,3\"\n\"b,4\"\n", "each line is one cell in quotes"),
        (b"1,2,3,4,5,6,7,8\n", "one row of 8 cells"),
        (b"PK\x03\x04....", "Excel workbook"),
        (&packed[..packed.len() - 9], "input: the file is truncated or corrupt"),
    ] {
        assert_refused(refusal(bytes), message);
    }
    for columns in [MAX_COLUMNS, 10 * MAX_COLUMNS] {
        assert_refused(refusal("a,".repeat(columns) + "a\n"), "the limit is 200000");
    }
}

#[test]
fn short_rows_are_padded_with_a_remark() {
    let read = read("t,a,b\n1,2,3\n2,3\n3,4,5\n4,5,6\n");
    assert_eq!(read.shown(), "t:Int64[1|2|3|4] a:Int64[2|3|4|5] b:Int64[3||5|6]");
    assert!(read.remarks().contains("too few cells on 1 line, from line 3"));
}
