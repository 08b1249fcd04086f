"""Site lists as map programs, regulators and spreadsheets write them."""

import json
import struct
from zipfile import ZipFile

import pytest

from simclock.errors import InputError
from tests.cellplan.plans import loads_of, plan_of, site_plan, write

SITES = [("a", -70.5, -33.25), ("b", -70.51, -33.26), ("c", -70.5, -33.275)]


def listed(header, cell_of, sites=SITES):
    return "\n".join([header, *(f"{name}\t{cell_of(east, north)}" for name, east, north in sites)])


def assert_usual(plan, folder, sites=SITES):
    usual = site_plan(folder, listed("site\tlon\tlat", "{}\t{}".format, sites), "usual.csv")
    assert plan.ids.tolist() == usual.ids.tolist()
    assert (plan.positions == usual.positions).all()


def dms(value, layout, hemispheres):
    minutes, seconds = divmod(round(abs(value) * 3600), 60)
    whole, minutes = divmod(minutes, 60)
    return layout.format(d=whole, m=minutes, s=seconds, h=hemispheres[value < 0], dm=minutes + seconds / 60, v=-value)


@pytest.mark.parametrize(
    ("header", "cell_of"),
    [
        ("geom", "POINT({} {})".format),
        ("WKT", "SRID=4326;Point Z ({} {} 30)".format),
        ("anything", "MULTIPOINT (({} {}))".format),
        ("the_geom", lambda *point: struct.pack("<BIIdd", 1, 0x20000001, 4326, *point).hex()),
        ("geo_shape", lambda *point: json.dumps({"coordinates": point, "type": "Point"})),
        ("geo_point_2d", "{1}, {0}".format),
        ("Location", "({1}, {0})".format),
        ("GPS", lambda east, north: f"{north}; {east}".replace(".", ",")),
        ("lon_lat", "[{}, {}]".format),
        ("Position", lambda east, north: f"{-north}° S, {-east}° W"),
    ],
)
def test_a_point_in_one_cell(tmp_path, header, cell_of):
    plan = site_plan(tmp_path, listed(f"site\t{header}", cell_of) + "\nplanned\t")
    assert_usual(plan, tmp_path)
    assert "no coordinates: row 5, 'planned'" in plan.notes[-1]


def test_a_value_beyond_90_is_the_longitude(tmp_path):
    sites = [("a", 144.9, -37.8), ("b", 144.91, -37.81)]
    assert_usual(site_plan(tmp_path, listed("site\tplace", "{} {}".format, sites)), tmp_path, sites)


def test_projected_points_are_metres_and_a_column_of_points_can_be_named(tmp_path):
    text = "site,lat,lon,geom\na,1,1,POINT(500000 5300000)\nb,2,2,POINT(500100 5300000)"
    plan = site_plan(tmp_path, text, columns={"point": "geom"})
    assert plan.positions.tolist() == [[500000, 5300000], [500100, 5300000]]


@pytest.mark.parametrize(
    "layout",
    [
        "{d}°{m:02}'{s:02}\"{h}",
        "{d}{h}{m:02}'{s:02}\"",
        "{h} {d}° {m}′ {s},0″",
        "{d} {m} {s} {h}",
        "-{d}:{m:02}:{s:02}",
        "{d}-{m}-{s}.0{h}",
        "{d}º {dm}' {h}",
        "{v}{h}",
        "-{v}°",
    ],
)
def test_degrees_minutes_and_seconds(tmp_path, layout):
    text = listed("site\tlon\tlat", lambda east, north: f"{dms(east, layout, 'EW')}\t{dms(north, layout, 'NS')}")
    assert_usual(site_plan(tmp_path, text), tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("site;lat;lon\na;11°30'E;48°06'N", "row 2.*needs the hemisphere E or W"),
        ("site;lat;lon\na;48°66'N;11°30'E", "row 2.*is not an angle"),
        ("site;lat;lon\na;-48°06'N;11°30'E", "row 2.*is not an angle"),
        ("site;lat;lon\na;soon;11°30'E", "row 2.*'soon' is not a number"),
        ("site;place\na;[11.5, 48.1]", 'rename it "lat_lon" or "lon_lat"'),
        ("site;geom\na;POINT(1 2)\nb;LINESTRING(1 2, 3 4)", "row 3.*LINESTRING"),
        ("site;geom\na;MULTIPOINT(1 2, 3 4)", "row 2.*MULTIPOINT"),
        ("site;lat;lon\na;;", "no other row has a place"),
        ("site;lat;lon;load\na;48;11;1\na;;;2", "row 3.*'a' has coordinates in another row"),
        ("site;x;y\na;11.5;48.1\nb;13.4;52.5", "may be degrees or metres"),
        ("site;x;y\na;0.1;0.2\nb;0.7;0.4", "may be degrees or metres"),
        ("site;x;y\na;-37.8;144.9\nb;-37.81;144.91", "may be degrees or metres"),
    ],
)
def test_a_doubtful_place_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        site_plan(tmp_path, text)


def test_degrees_under_x_and_y_are_degrees(tmp_path):
    sites = [*SITES, ("far", -58.4, -34.6)]
    text = listed("site\tX\tY", "{}\t{}".format, sites)
    plan = site_plan(tmp_path, text)
    assert_usual(plan, tmp_path, sites)
    assert "read as longitude and latitude" in plan.notes[1]
    assert site_plan(tmp_path, text, columns={"x": "X", "y": "Y"}).stations == 1
    assert "If they are degrees" in site_plan(tmp_path, text, read_as_version_1=True, merge_within_m=0).notes[1]
    assert "read as longitude" in site_plan(tmp_path, text, order="file", merge_within_m=0).notes[1]


def test_masts_on_one_roof_are_one_station(tmp_path):
    assert site_plan(tmp_path, "id,x,y\nm1,0,0\nm2,9,9\nm3,30,0\nn,0,31\n").ids.tolist() == ["m1", "n"]


@pytest.mark.parametrize("suffix", ["kml", "kmz"])
def test_kml(tmp_path, suffix):
    marks = "".join(
        f'<Placemark><name>{name}</name><ExtendedData><Data name="load"><value>{load}</value></Data></ExtendedData>'
        f"<Point><coordinates>\n{east},{north},0\n</coordinates></Point></Placemark>"
        for load, (name, east, north) in enumerate(SITES)
    )
    link = "<Placemark><name>link</name><LineString><coordinates>1,2 3,4</coordinates></LineString></Placemark>"
    text = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Folder><name>All</name>{marks}{link}</Folder></kml>'
    (tmp_path / "a.kml").write_text(text)
    with ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", text)
    plan = plan_of(layout="sites", file=tmp_path / f"a.{suffix}")
    assert_usual(plan, tmp_path)
    assert loads_of(plan).tolist() == [0, 1, 2]
    assert "placemark 4, 'link'" in plan.notes[1]


def test_opencellid_needs_no_header(tmp_path):
    sites = [(str(cell), east, north) for cell, (_, east, north) in enumerate(SITES)]
    rows = [f"LTE,730,1,5,{cell},,{east},{north},900,3,1,1600000000,1700000000," for cell, east, north in sites]
    assert_usual(site_plan(tmp_path, "\n".join(rows) + "-80", where={"mcc": 730}), tmp_path, sites)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Code site,Nom", "a b c", "p q r"),
        ("site,station", "a b c", "7  "),
        ("id,site", "a b c", "campus campus campus"),
        ("Tower No,site_id", "a b c", "n/a n/a n/a"),
        ("ECellID,operator_id", "a b c", "1 1 1"),
        ("Bezeichnung,height", "a b c", "10 20 30"),
    ],
)
def test_the_id_column_is_the_one_that_names_the_sites(tmp_path, header, first, second):
    rows = [f"{a},{b},{100 * at},0" for at, (a, b) in enumerate(zip(first.split(), second.split(" "), strict=True))]
    plan = site_plan(tmp_path, "\n".join([f"{header},x,y", *rows]))
    assert (plan.ids.tolist(), plan.rows.id_column) == (["a", "b", "c"], 0)


@pytest.mark.parametrize(
    ("last", "ids"), [("Total,300,700,5", "a b"), ("Total,,,5", "a b"), ("Total,0,0,4", "a b Total")]
)
def test_a_row_of_totals_is_not_a_site(tmp_path, last, ids):
    assert site_plan(tmp_path, f"site,x,y,load\na,100,300,2\nb,200,400,3\n{last}").ids.tolist() == ids.split()


@pytest.mark.parametrize(
    ("pair", "cause"), [("B,c", "'b' is also spelt 'B'"), ("b,NULL", "'NULL' is not an ID"), ("b,2.62E+14", "rounded")]
)
def test_a_slip_in_a_list_of_pairs_is_not_a_new_station(tmp_path, pair, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(layout="sites", adjacent_file=write(tmp_path, f"from,to\n-,-\na,b\n{pair}"))
