#!/bin/sh
# Writes the files in output/ with SUMO 1.29 (pip install eclipse-sumo), from the made-up road and routes beside it.
set -e
tools=$(python -c "import sumo; print(sumo.SUMO_HOME)")/tools
mkdir -p output
netconvert -n road.nod.xml -e road.edg.xml -o road.net.xml --xml-validation never
run() {
    routes=$1 name=$2
    shift 2
    sumo -n road.net.xml -r "$routes.rou.xml" --xml-validation never --no-step-log -e 40 \
        --device.fcd.period 2 --person-device.fcd.period 2 --fcd-output "output/$name" "$@"
}
for suffix in xml csv parquet; do run person-first "default.$suffix"; done
run person-first all.csv --fcd-output.attributes all
run person-first clock.csv -H
run person-first plain.csv --output.column-header plain
run person-first xy.csv --fcd-output.attributes x,y
run vehicle-first vehicle-first.csv
python "$tools/xml/xml2csv.py" output/default.xml -o output/xml2csv.csv
python "$tools/traceExporter.py" --fcd-input output/default.xml --ns2mobility-output output/vehicles.tcl
rm road.net.xml
