from netsim.runtime.sources import is_library


def test_a_package_that_pip_put_in_any_folder_is_a_library_and_the_files_beside_it_are_not(write, tmp_path):
    write("deps/big-1.0.dist-info/RECORD", "big/__init__.py,sha256=0,1\nsingle.py,sha256=0,1\n")
    assert is_library(str(tmp_path / "deps/big/inner/part.py")) and is_library(str(tmp_path / "deps/single.py"))
    assert not is_library(str(tmp_path / "deps/mine.py")) and not is_library(str(tmp_path / "big/__init__.py"))
