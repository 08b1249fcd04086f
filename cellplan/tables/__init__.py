"""Users' tables, as they are found: CSV in its many spellings, Excel, GeoJSON and KML."""
