//! Text as publishers and other programs write it.

use super::*;

fn refusal(text: impl AsRef<[u8]>) -> Result<Read> {
    read_with(text, &ReadOptions::default())
}

/// The column `v` of a file with these cells, without its name.
fn column(cells: &[&str]) -> String {
    let rows: String = (1..).zip(cells).map(|(t, cell)| format!("{t};{cell};0\n")).collect();
    let read = read(format!("t;v;z\n{rows}"));
    shown(&read.table.project(&[1]).unwrap())[2..].to_owned()
}

#[test]
fn units_flags_and_bounds_give_their_numbers() {
    for (cells, expected) in [
        (&["21.3 °C", "-4.5 °C", "NA"][..], "[21.3|-4.5|]"),
        (&["21,3°C", "4°C"], "[21.3|4.0]"),
        (&["392 ms", "1.2 s", "0", "2 mins", "15µs"], "[0.392|1.2|0.0|120.0|0.000015]"),
        (&["392 ms", "12 ms"], "[0.392|0.012]"),
        (&["512 B/s", "1.5 KiB/s", "2 MB/s"], "[512.0|1536.0|2000000.0]"),
        (&["950", "1.2 K", "3 Mil"], "[950.0|1200.0|3000000.0]"),
        (&["950 req/s", "1.2K req/s"], "[950.0|1200.0]"),
        (&["290.5 K", "291.5 K"], "[290.5|291.5]"),
        (&["12.5 m3/s", "13 m3/s"], "[12.5|13.0]"),
        (&["104 e", "99", ": c", "7.5 bp", "8 s", "9*"], "[104.0|99.0||7.5|8.0|9.0]"),
        (&["<1", "12", "<1", ">100", "< 0.5"], "[0.5|12.0|0.5|100.0|0.25]"),
    ] {
        assert_eq!(column(cells), format!("Float64{expected}"), "{cells:?}");
    }
    assert!(read("t,v\n1,392 ms\n2,1.2 s\n").remarks().contains("converted `ms`, `s` to `s`"));
}

#[test]
fn a_column_of_few_cells_is_read_as_its_neighbours_are() {
    for (text, expected) in [
        ("k,a,b\nx,5 e,7 e\nz,6,7 e\n", "b:Float64[7.0|7.0]"),
        ("k,a,b\nx,<1,<1\nz,6,<1\n", "b:Float64[0.5|0.5]"),
        ("k,a,b\nx,950,1.5M\nz,1.2k,2.5M\n", "b:Float64[1500000.0|2500000.0]"),
    ] {
        assert!(read(text).shown().ends_with(expected), "{}", read(text).shown());
    }
}

#[test]
fn labels_and_units_that_do_not_go_together_stay_text() {
    for cells in [
        &["5 min", "15 min", "5 min", "15 min", "5 min", "15 min"][..],
        &["12A", "13B", "14C"],
        &["1M", "3M", "12M"],
        &["1.5 kW", "2.5 ms"],
        &["1.5 kW", "250", "2.5 kW"],
        &["900 kb", "1.2 mb"],
        &["12.50 CR", "3.25", "7.00 CR"],
        &["1 days", "2 days"],
        &["2024 Jan", "2024 Feb"],
    ] {
        assert_eq!(column(cells), format!("Utf8[{}]", cells.join("|")));
    }
}

#[test]
fn letters_on_every_cell_are_not_dropped_as_flags() {
    for pair in [["m", "s"], ["N", "S"], [" USD", " JPY"], [" ft", " m"]] {
        let cells: Vec<_> = (0..20).map(|n| format!("{n}.5{}", pair[n % 2])).collect();
        let cells: Vec<_> = cells.iter().map(String::as_str).collect();
        assert_eq!(column(&cells), format!("Utf8[{}]", cells.join("|")));
    }
}

#[test]
fn a_whole_year_may_be_flagged() {
    let rows: String = (0..20).map(|n| format!("a{n},1,{n}.5 {}\n", ["e", "p"][n % 2])).collect();
    let shown = read(format!("geo,2022-12,2023-01\n{rows}")).shown();
    assert!(shown.contains("2023-01:Float64[0.5|1.5|"), "{shown}");
}

#[test]
fn ids_keep_their_units_and_bounds() {
    let depths: Vec<_> = (1..20).map(|n| format!("{n}0 cm")).collect();
    let ages = ["<1", "1", "2", "3", ">3"].map(String::from).to_vec();
    for ids in [depths, ages] {
        let rows = (0..10).flat_map(|t| ids.iter().map(move |id| format!("{t},{id},1.5\n")));
        let shown = read(format!("t,k,v\n{}", rows.collect::<String>())).shown();
        assert!(shown.contains(&format!("k:Utf8[{}|", ids.join("|"))), "{shown}");
    }
}

#[test]
fn a_header_may_be_a_comment() {
    let expected = "ts:Float64[1.5|2.5|3.5] host:Utf8[a|b|a] n:Int64[7||9]";
    let rows = "1.5\ta\t7\n2.5\tb\t-\n3.5\ta\t9\n";
    let zeek = format!(
        "#separator \\x09\n#unset_field\t-\n#fields\tts\thost\tn\n#types\ttime\tstring\tcount\n\
         {rows}#close\t2024-01-01-00-00-00\n"
    );
    assert_eq!(read(&zeek).shown(), expected);
    assert_eq!(read(zeek.repeat(2)).table.num_rows(), 6);
    let spaced = rows.replace('\t', " ");
    assert_eq!(
        read(format!("#Software: a server\n#Fields: ts host n\n{spaced}")).shown(),
        expected
    );

    let buoy = read("#YY  MM WSPD\n#yr  mo  m/s\n2024 01  2.5\n2024 02  3.5\n2024 10  4.5\n");
    assert!(buoy.shown().ends_with("] WSPD:Float64[2.5|3.5|4.5]"), "{}", buoy.shown());
    let prose = read("# decimal monthly\n1970 1 2.5\n1970 2 3.5\n1970 3 4.5\n");
    assert!(prose.shown().starts_with("column_1:Int64[1970|1970|1970]"), "{}", prose.shown());
}

#[test]
fn years_across_are_a_header_though_they_are_numbers() {
    let shown =
        read("Nation,1990,1991,1992,1993,1994,1995\na,3,1,4,1,5,9\nb,2,6,5,3,5,8\n").shown();
    assert!(shown.starts_with("Nation:Utf8[a|b] 1990:Int64[3|2]"), "{shown}");
}

#[test]
fn a_second_table_is_refused() {
    let rows = |count, more: &str| (0..count).map(|t| format!("{t},5{more}\n")).collect::<String>();
    let (short, long, wider) = (rows(20, ""), rows(500, ""), rows(500, ",6"));
    for text in [
        format!("day,users\n{short}day,sales\n{short}"),
        format!("day,users\n{long}\n# Sales\nday,sales\n{short}"),
        format!("day,users,more\n{wider}\nweek,sales\n{short}"),
        format!("day,users\n{short}\nday,sales,more\n{wider}"),
        "k,n\na,1\nb,2\nc,3\n\nsite,sales\nd,4\ne,5\nf,6\n".to_owned(),
    ] {
        assert_refused(refusal(text), "a second");
    }
    let joined = format!("day,users\nn,people\n{long}").repeat(2);
    assert!(refusal(joined).is_ok());
}

#[test]
fn the_limits_of_titles_and_footers_are_named() {
    let rows = "1,2.5\n".repeat(3000);
    assert_refused(refusal(format!("{}t,y\n{rows}", "a,b\n".repeat(1000))), "--skip-rows");
    let footer = |lines| refusal(format!("t,y\n{rows}{}", "a b\n".repeat(lines)));
    assert_eq!(footer(100).unwrap().table.num_rows(), 3000);
    assert_refused(footer(101), "footer is longer than the limit of 100 lines");
}

#[test]
fn sparks_escapes_and_hives_delimiter_are_read() {
    let spark = "k,y\n\"27\\\"\",1\n\"a\\\",b\",2\n\"c\\\\,\",3\n\"27\\\"\",4\n";
    assert_eq!(read(spark).shown(), "k:Utf8[27\"|a\",b|c\\,|27\"] y:Int64[1|2|3|4]");
    let late = read(format!("k,y\n{}\"27\\\"\",2\n", "a,1\n".repeat(40_000)));
    assert_eq!(shown(&late.table.slice(40_000, 1)), "k:Utf8[27\"] y:Int64[2]");
    let hive = read("a,b\x011.5\nc,d\x01\\N\ne,f\x012.5\n");
    assert_eq!(hive.shown(), "column_1:Utf8[a,b|c,d|e,f] column_2:Float64[1.5||2.5]");
}

#[test]
fn spaces_around_only_some_cells_get_a_remark() {
    assert!(read("k,y\na,1\na\u{a0},2\n").remarks().contains("spaces around 1 cell of column `k`"));
    assert_eq!(read("y, k\n1, a\n2, b\n").remarks(), "");
}
