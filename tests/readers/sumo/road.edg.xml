<edges><edge id="ab" from="a" to="b" speed="14" sidewalkWidth="2"/><edge id="bc" from="b" to="c" speed="14" sidewalkWidth="2"/></edges>
