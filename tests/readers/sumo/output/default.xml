<?xml version="1.0" encoding="UTF-8"?>

<!-- generated on 2027-01-04T14:51:28.154318+00:00 by Eclipse SUMO sumo 1.29.0
<sumoConfiguration xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="http://sumo.dlr.de/xsd/sumoConfiguration.xsd">

    <input>
        <net-file value="road.net.xml"/>
        <route-files value="person-first.rou.xml"/>
    </input>

    <output>
        <fcd-output value="output/default.xml"/>
    </output>

    <time>
        <end value="40"/>
    </time>

    <report>
        <xml-validation value="never"/>
        <no-step-log value="true"/>
    </report>

    <fcd_device>
        <device.fcd.period value="2"/>
        <person-device.fcd.period value="2"/>
    </fcd_device>

</sumoConfiguration>
-->

<fcd-export xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="http://sumo.dlr.de/xsd/fcd_file.xsd">
    <timestep time="0.00">
        <person id="1" x="0.48" y="-4.78" angle="84.29" type="slow" speed="0.00" pos="0.00" edge="ab" slope="0.00"/>
        <person id="ann" x="30.57" y="-4.18" angle="354.29" type="DEFAULT_PEDTYPE" speed="0.00" pos="30.00" edge="ab" slope="0.00"/>
        <container id="box" x="203.96" y="18.59" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="0.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="2.00">
        <vehicle id="bus" x="12.20" y="-0.39" angle="84.29" type="coach" speed="11.63" pos="12.10" lane="ab_1" slope="0.00"/>
        <person id="1" x="2.05" y="-4.62" angle="84.29" type="slow" speed="0.80" pos="1.58" edge="ab" slope="0.00"/>
        <person id="ann" x="30.57" y="-4.18" angle="354.29" type="DEFAULT_PEDTYPE" speed="0.00" pos="30.00" edge="ab" slope="0.00"/>
        <container id="box" x="210.69" y="37.42" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="20.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="4.00">
        <vehicle id="bus" x="30.86" y="1.48" angle="84.29" type="coach" speed="7.51" pos="30.85" lane="ab_1" slope="0.00"/>
        <person id="1" x="3.81" y="-4.44" angle="84.29" type="slow" speed="0.85" pos="3.35" edge="ab" slope="0.00"/>
        <person id="ann" x="30.57" y="-4.18" angle="354.29" type="DEFAULT_PEDTYPE" speed="0.00" pos="30.00" edge="ab" slope="0.00"/>
        <container id="box" x="217.41" y="56.26" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="40.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="6.00">
        <vehicle id="bus" x="34.87" y="1.88" angle="84.29" type="coach" speed="0.19" pos="34.88" lane="ab_1" slope="0.00"/>
        <person id="1" x="5.56" y="-4.27" angle="84.29" type="slow" speed="0.93" pos="5.11" edge="ab" slope="0.00"/>
        <person id="ann" x="30.57" y="-4.18" angle="354.29" type="DEFAULT_PEDTYPE" speed="0.00" pos="30.00" edge="ab" slope="0.00"/>
        <container id="box" x="224.14" y="75.09" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="60.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="8.00">
        <vehicle id="bus" x="34.98" y="1.89" angle="84.29" type="coach" speed="0.04" pos="34.99" lane="ab_1" slope="0.00"/>
        <person id="ann" x="34.98" y="1.89" angle="84.29" type="DEFAULT_PEDTYPE" speed="0.04" pos="34.99" edge="ab" slope="0.00"/>
        <person id="1" x="7.25" y="-4.10" angle="84.29" type="slow" speed="0.89" pos="6.80" edge="ab" slope="0.00"/>
        <container id="box" x="230.87" y="93.93" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="80.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="10.00">
        <vehicle id="bus" x="35.93" y="1.99" angle="84.29" type="coach" speed="0.96" pos="35.95" lane="ab_1" slope="0.00"/>
        <person id="ann" x="35.93" y="1.99" angle="84.29" type="DEFAULT_PEDTYPE" speed="0.96" pos="35.95" edge="ab" slope="0.00"/>
        <person id="1" x="8.87" y="-3.94" angle="84.29" type="slow" speed="0.80" pos="8.43" edge="ab" slope="0.00"/>
        <container id="box" x="237.59" y="112.76" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="100.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="12.00">
        <vehicle id="1" x="203.23" y="24.26" angle="19.65" type="DEFAULT_VEHTYPE" speed="14.00" pos="5.10" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="40.74" y="2.47" angle="84.29" type="coach" speed="2.87" pos="40.78" lane="ab_1" slope="0.00"/>
        <person id="ann" x="40.74" y="2.47" angle="84.29" type="DEFAULT_PEDTYPE" speed="2.87" pos="40.78" edge="ab" slope="0.00"/>
        <person id="1" x="10.61" y="-3.76" angle="84.29" type="slow" speed="0.81" pos="10.18" edge="ab" slope="0.00"/>
        <container id="box" x="244.32" y="131.60" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="120.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="14.00">
        <vehicle id="1" x="212.33" y="49.76" angle="19.65" type="DEFAULT_VEHTYPE" speed="13.50" pos="32.18" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="49.13" y="3.31" angle="84.29" type="coach" speed="4.67" pos="49.21" lane="ab_1" slope="0.00"/>
        <person id="ann" x="49.13" y="3.31" angle="84.29" type="DEFAULT_PEDTYPE" speed="4.67" pos="49.21" edge="ab" slope="0.00"/>
        <person id="1" x="12.31" y="-3.59" angle="84.29" type="slow" speed="0.85" pos="11.89" edge="ab" slope="0.00"/>
        <container id="box" x="251.05" y="150.43" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="140.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="16.00">
        <vehicle id="1" x="221.54" y="75.54" angle="19.65" type="DEFAULT_VEHTYPE" speed="13.27" pos="59.55" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="60.33" y="4.43" angle="84.29" type="coach" speed="5.93" pos="60.47" lane="ab_1" slope="0.00"/>
        <person id="ann" x="60.33" y="4.43" angle="84.29" type="DEFAULT_PEDTYPE" speed="5.93" pos="60.47" edge="ab" slope="0.00"/>
        <person id="1" x="14.02" y="-3.42" angle="84.29" type="slow" speed="0.89" pos="13.61" edge="ab" slope="0.00"/>
        <container id="box" x="257.77" y="169.27" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="160.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="18.00">
        <vehicle id="1" x="230.35" y="100.21" angle="19.65" type="DEFAULT_VEHTYPE" speed="13.23" pos="85.75" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="74.47" y="5.84" angle="84.29" type="coach" speed="7.41" pos="74.68" lane="ab_1" slope="0.00"/>
        <person id="ann" x="74.47" y="5.84" angle="84.29" type="DEFAULT_PEDTYPE" speed="7.41" pos="74.68" edge="ab" slope="0.00"/>
        <person id="1" x="15.71" y="-3.25" angle="84.29" type="slow" speed="0.77" pos="15.31" edge="ab" slope="0.00"/>
        <container id="box" x="264.50" y="188.10" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="180.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="20.00">
        <vehicle id="1" x="239.14" y="124.83" angle="19.65" type="DEFAULT_VEHTYPE" speed="12.93" pos="111.89" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="91.94" y="7.59" angle="84.29" type="coach" speed="9.27" pos="92.24" lane="ab_1" slope="0.00"/>
        <person id="ann" x="91.94" y="7.59" angle="84.29" type="DEFAULT_PEDTYPE" speed="9.27" pos="92.24" edge="ab" slope="0.00"/>
        <person id="1" x="17.39" y="-3.09" angle="84.29" type="slow" speed="0.81" pos="17.00" edge="ab" slope="0.00"/>
        <container id="box" x="271.23" y="206.94" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="200.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="22.00">
        <vehicle id="1" x="248.21" y="150.22" angle="19.65" type="DEFAULT_VEHTYPE" speed="13.66" pos="138.85" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="111.73" y="9.57" angle="84.29" type="coach" speed="9.85" pos="112.13" lane="ab_1" slope="0.00"/>
        <person id="ann" x="111.73" y="9.57" angle="84.29" type="DEFAULT_PEDTYPE" speed="9.85" pos="112.13" edge="ab" slope="0.00"/>
        <person id="1" x="19.16" y="-2.91" angle="84.29" type="slow" speed="0.84" pos="18.77" edge="ab" slope="0.00"/>
        <container id="box" x="277.95" y="225.77" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="220.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="24.00">
        <vehicle id="1" x="257.12" y="175.16" angle="19.65" type="DEFAULT_VEHTYPE" speed="13.56" pos="165.33" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="119.40" y="10.33" angle="84.29" type="coach" speed="1.85" pos="119.83" lane="ab_1" slope="0.00"/>
        <person id="ann" x="119.40" y="10.33" angle="84.29" type="DEFAULT_PEDTYPE" speed="1.85" pos="119.83" edge="ab" slope="0.00"/>
        <person id="1" x="20.85" y="-2.74" angle="84.29" type="slow" speed="0.82" pos="20.47" edge="ab" slope="0.00"/>
        <container id="box" x="284.68" y="244.61" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="240.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="26.00">
        <vehicle id="1" x="265.96" y="199.91" angle="19.65" type="DEFAULT_VEHTYPE" speed="12.98" pos="191.61" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="119.56" y="10.35" angle="84.29" type="coach" speed="0.08" pos="120.00" lane="ab_1" slope="0.00"/>
        <person id="1" x="22.38" y="-2.59" angle="84.29" type="slow" speed="0.78" pos="22.01" edge="ab" slope="0.00"/>
        <person id="ann" x="119.88" y="7.16" angle="84.29" type="DEFAULT_PEDTYPE" speed="0.00" pos="120.00" edge="ab" slope="0.00"/>
        <container id="box" x="291.41" y="263.44" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="260.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="28.00">
        <vehicle id="1" x="274.85" y="224.81" angle="19.65" type="DEFAULT_VEHTYPE" speed="13.14" pos="218.06" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="120.75" y="10.47" angle="84.29" type="coach" speed="1.20" pos="121.20" lane="ab_1" slope="0.00"/>
        <person id="1" x="24.13" y="-2.41" angle="84.29" type="slow" speed="0.89" pos="23.77" edge="ab" slope="0.00"/>
        <person id="ann" x="122.39" y="7.41" angle="84.29" type="DEFAULT_PEDTYPE" speed="1.31" pos="122.52" edge="ab" slope="0.00"/>
        <container id="box" x="298.13" y="282.28" angle="289.65" type="DEFAULT_CONTAINERTYPE" speed="10.00" pos="280.00" edge="bc" slope="0.00"/>
    </timestep>
    <timestep time="30.00">
        <vehicle id="1" x="283.96" y="250.31" angle="19.65" type="DEFAULT_VEHTYPE" speed="14.11" pos="245.13" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="126.17" y="11.01" angle="84.29" type="coach" speed="3.31" pos="126.64" lane="ab_1" slope="0.00"/>
        <person id="ann" x="125.09" y="7.68" angle="84.29" type="DEFAULT_PEDTYPE" speed="1.25" pos="125.23" edge="ab" slope="0.00"/>
    </timestep>
    <timestep time="32.00">
        <vehicle id="1" x="293.16" y="276.09" angle="19.65" type="DEFAULT_VEHTYPE" speed="14.12" pos="272.50" lane="bc_1" slope="0.00"/>
        <vehicle id="bus" x="135.50" y="11.94" angle="84.29" type="coach" speed="5.06" pos="136.02" lane="ab_1" slope="0.00"/>
        <person id="ann" x="127.73" y="7.95" angle="84.29" type="DEFAULT_PEDTYPE" speed="1.46" pos="127.88" edge="ab" slope="0.00"/>
    </timestep>
    <timestep time="34.00">
        <vehicle id="bus" x="148.26" y="13.22" angle="84.29" type="coach" speed="6.73" pos="148.84" lane="ab_1" slope="0.00"/>
        <person id="ann" x="130.36" y="8.21" angle="84.29" type="DEFAULT_PEDTYPE" speed="1.37" pos="130.53" edge="ab" slope="0.00"/>
    </timestep>
    <timestep time="36.00">
        <vehicle id="bus" x="164.70" y="14.86" angle="84.29" type="coach" speed="8.69" pos="165.37" lane="ab_1" slope="0.00"/>
        <person id="ann" x="133.21" y="8.50" angle="84.29" type="DEFAULT_PEDTYPE" speed="1.44" pos="133.40" edge="ab" slope="0.00"/>
    </timestep>
    <timestep time="38.00">
        <vehicle id="bus" x="185.09" y="16.90" angle="84.29" type="coach" speed="10.64" pos="185.86" lane="ab_1" slope="0.00"/>
    </timestep>
</fcd-export>
