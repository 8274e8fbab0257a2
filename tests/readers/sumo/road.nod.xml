<nodes><node id="a" x="0" y="0"/><node id="b" x="200" y="20"/><node id="c" x="300" y="300"/></nodes>
