use super::*;

#[test]
fn keys_and_types_come_from_the_whole_file() {
    let early = "{\"t\": 1, \"v\": 2}\n".repeat(500);
    let read = read(format!("{early}\n{{\"v\": 0.5, \"late\": [1, 2.5], \"t\": null}}\n"));
    assert!(read.dataset.parts() > 3);
    let expected = "t:Int64[1|] v:Float64[2.0|0.5] late:List(Float64)[|[1.0, 2.5]]";
    assert_eq!(shown(&read.table.slice(499, 2)), expected);
    assert_eq!(read.locate(500), "input, line 502");
}

#[test]
fn looser_json_reads_the_same() {
    for text in [
        "{\"k\":\"NaN,]\\\"\",\"v\":1.5}\r\n{\"k\":\"b\",\"v\":null}",
        "\u{feff}{\"k\":\"NaN,]\\\"\",\"v\":1.5}\n{\"k\":\"b\",\"v\":NaN}\n",
        "[\n  {\"k\": \"NaN,]\\\"\",\n   \"v\": 1.5},\n  {\"k\": \"b\", \"v\": -Infinity}\n]\n",
        "{\n  \"k\": \"NaN,]\\\"\",\n  \"v\": 1.5\n}\n{\n  \"k\": \"b\"\n}\n",
        "{\"k\":\"NaN,]\\\"\",\"v\":\"1.5\"}\n{\"k\":\"b\",\"v\":\"NA\"}\n",
        "{\"k\":\"NaN,]\\\"\",\"v\":1.5}\n{\"k\":\"b\",\"v\":\"n/a\"}\n",
    ] {
        assert_eq!(read(text).shown(), "k:Utf8[NaN,]\"|b] v:Float64[1.5|]", "{text}");
    }
}

#[test]
fn strings_of_digits_stay_text_where_they_may_be_ids() {
    let read_as = |text: &str| read(text).shown();
    assert_eq!(read_as(r#"{"k":"12","t":1,"value":"7"}"#), "k:Utf8[12] t:Int64[1] value:Int64[7]");
    assert_eq!(read_as(r#"{"id":"12","n":"7"}"#), "id:Utf8[12] n:Int64[7]");
}

#[test]
fn faults_name_the_line() {
    for (text, message) in [
        ("{\"v\":1}\n{\"v\":2}\n{\"v\":", "input: line 3: expected a JSON object"),
        ("{\"v\":1}\n7\n", "line 2: expected a JSON object"),
        ("{\"y\":1}\n{\"y\":{\"a\":1}}\n", "line 2: `y` holds values of different shapes"),
        (r#"{"v":{"0":1,"1":2}}"#, "orient=\"records\""),
        ("[{\"v\":1},{\"v\":2}", "truncated or corrupt"),
    ] {
        assert_refused(read_with(text, &ReadOptions::default()), message);
    }
}

#[test]
fn integers_beyond_64_bits_are_not_rounded() {
    let text = "{\"k\":10000000000000000000000003,\"v\":1e25}\n{\"k\":10000000000000000000000004}";
    let expected = "k:Utf8[10000000000000000000000003|10000000000000000000000004] v:Float64[";
    let shown = read(text.replace("1e25", "2e25")).shown();
    assert!(shown.starts_with(expected), "{shown}");
}

#[test]
fn a_key_with_no_one_type_is_kept_as_text_and_blocks_nothing() {
    let shapes = read("{\"a\":1,\"m\":{\"x\":1},\"z\":2}\n{\"a\":3,\"m\":\"none\",\"z\":4}\n");
    assert_eq!(shapes.shown(), "a:Int64[1|3] m:Utf8[{\"x\":1}|none] z:Int64[2|4]");

    let rows: String = (0..1500).map(|t| format!("{{\"t\":{t},\"m\":{{\"k{t}\":1}}}}\n")).collect();
    let keys = read(rows);
    assert_eq!(shown(&keys.table.slice(1499, 1)), "t:Int64[1499] m:Utf8[{\"k1499\":1}]");
    assert!(keys.remarks().contains("more than the limit of 1000 keys"));
    let is_text = |count| {
        let rows: String =
            (0..count).map(|t| format!("{{\"t\":{t},\"m\":{{\"k{t}\":1}}}}\n")).collect();
        read(rows).table["m"].data_type().is_string()
    };
    assert_eq!([201, 202].map(is_text), [false, true]);
}

#[test]
fn new_keys_in_every_row_are_refused_and_a_wide_table_is_not() {
    let sparse: String = (0..1500).map(|t| format!("{{\"k{t}\":1}}\n")).collect();
    assert_refused(read_with(&sparse, &ReadOptions::default()), "the limit is 1000 more than");
    let wide = sparse.replace("}\n{", ",");
    assert_eq!(read(wide.repeat(2)).table.num_columns(), 1500);
}

#[test]
fn a_prometheus_response_has_a_column_for_each_label() {
    let text = r#"{"status": "success", "data": {"resultType": "matrix", "result": [
        {"metric": {"job": "a", "__name__": "up"}, "values": [[0.5, "1"], [60, "+Inf"]]},
        {"metric": {"value": "x"}, "value": [0, "NaN"]}]}}"#;
    let read = read(text);
    let expected = "metric:Utf8[up|up|] job:Utf8[a|a|] label_value:Utf8[||x] time:Timestamp(ms, \"UTC\")\
        [1970-01-01T00:00:00.500Z|1970-01-01T00:01:00Z|1970-01-01T00:00:00Z] value:Float64[1.0|inf|NaN]";
    assert_eq!(read.shown(), expected);
    assert!(read.tag("job", "periodik:id").is_some());

    let failed = r#"{"status":"error","errorType":"bad_data","error":"no such function"}"#;
    assert_refused(read_with(failed, &ReadOptions::default()), "with an error: no such function");
}
