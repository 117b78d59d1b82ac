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
        ("{\"v\":1}\n{\"v\":{\"a\":1}}\n", "line 2: `v` holds values of different shapes"),
        (r#"{"v":{"0":1,"1":2}}"#, "orient=\"records\""),
        ("[{\"v\":1},{\"v\":2}", "truncated or corrupt"),
    ] {
        assert_refused(read_with(text, &ReadOptions::default()), message);
    }
}
