<routes><vType id="coach" vClass="bus" personCapacity="9" containerCapacity="2" loadingDuration="1"/><vType id="slow" vClass="pedestrian" maxSpeed="1"/>
<person id="ann" depart="0" departPos="30"><ride from="ab" to="ab" arrivalPos="120" lines="bus"/><walk edges="ab" arrivalPos="135"/></person>
<person id="1" depart="0" type="slow"><walk edges="ab" arrivalPos="25"/></person>
<container id="box" depart="0"><tranship edges="bc" speed="10"/></container>
<vehicle id="bus" type="coach" depart="2"><route edges="ab bc"/><stop lane="ab_1" startPos="15" endPos="35" duration="2"/><stop lane="ab_1" endPos="120" duration="2"/></vehicle>
<vehicle id="1" depart="12"><route edges="bc"/></vehicle>
</routes>
