use std::io::{Cursor, Write};

use super::*;

/// An `.xlsx` file. A cell `d45292` has the style of a date, and `t0.5` that of a time of day.
fn workbook(sheets: &[(&str, &[&str])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, xml: String| {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let cell = |cell: &str| match cell.split_at_checked(1) {
        _ if cell.parse::<f64>().is_ok() => format!("<c><v>{cell}</v></c>"),
        Some((kind @ ("d" | "t"), days)) if days.parse::<f64>().is_ok() => {
            format!(r#"<c s="{}"><v>{days}</v></c>"#, if kind == "d" { 1 } else { 2 })
        }
        _ => format!(r#"<c t="inlineStr"><is><t>{cell}</t></is></c>"#),
    };
    let base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut listed, mut links) = (String::new(), String::new());
    for (n, (name, rows)) in (1..).zip(sheets) {
        let row =
            |row: &&str| format!("<row>{}</row>", row.split('|').map(cell).collect::<String>());
        let rows: String = rows.iter().map(row).collect();
        add(
            &format!("xl/worksheets/{n}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        );
        listed += &format!(r#"<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>"#);
        links += &format!(
            r#"<Relationship Id="r{n}" Type="{base}/worksheet" Target="worksheets/{n}.xml"/>"#
        );
    }
    let root =
        format!(r#"<Relationship Id="r" Type="{base}/officeDocument" Target="xl/workbook.xml"/>"#);
    add("_rels/.rels", format!("<Relationships>{root}</Relationships>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{base}"><sheets>{listed}</sheets></workbook>"#),
    );
    let styles = r#"<xf numFmtId="0"/><xf numFmtId="22"/><xf numFmtId="21"/>"#;
    add("xl/styles.xml", format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>"));
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_sheet_is_read_without_its_title_and_total_and_with_its_dates() {
    let rows = [
        "Sales, by day",
        "when|at|shop|sold",
        "d45292|t0.25|a,b|1.234",
        "d45293.0416666666|t1|\"c\"|2",
        "d45294.9999999999|t0|x|n/a",
        "Total|||3.234",
    ];
    let read = read(workbook(&[("Sheet1", &rows)]));
    let expected = "when:Utf8[2024-01-01|2024-01-02 01:00:00|2024-01-04] \
                    at:Utf8[06:00:00|24:00:00|00:00:00] shop:Utf8[a,b|\"c\"|x] sold:Float64[1.234|2.0|]";
    assert_eq!((read.shown().as_str(), read.locate(1).as_str()), (expected, "input, line 4"));
}

#[test]
fn the_sheet_is_the_named_one_or_the_only_one_with_a_table() {
    let table = |name| [name, "1", "2", "3", "4", "5", "6", "7", "8"];
    let (notes, north, south) = (["About", "2024"], table("north"), table("south"));
    let one = read(workbook(&[("Notes", &notes), ("North", &north), ("Empty", &[])]));
    assert!(one.shown().starts_with("north:") && one.remarks().contains("took the sheet `North`"));

    let two = workbook(&[("North", &north), ("South", &south)]);
    let with = |sheet: Option<&str>| {
        read_with(&two, &ReadOptions { sheet: sheet.map(Into::into), ..Default::default() })
    };
    assert_refused(with(None), "choose one with --sheet: `North`, `South`");
    assert_refused(with(Some("West")), "there is no sheet `West`");
    for name in ["south", "2"] {
        assert!(with(Some(name)).unwrap().shown().starts_with("south:Int64[1|2|"));
    }
}

#[test]
fn a_folders_workbooks_are_read_if_it_has_no_other_tables() {
    let book = workbook(&[("Sheet1", &["y", "1"])]);
    let files: [(&str, &[u8]); 3] =
        [("d/a.xlsx", &book), ("d/~$a.xlsx", b"lock"), ("d/b.csv", b"y\n2\n")];
    let shown = |files| read_files(files, &["d"], &ReadOptions::default()).unwrap().shown();
    assert_eq!([shown(&files[..2]), shown(&files)], ["y:Int64[1]", "y:Int64[2]"]);
}
