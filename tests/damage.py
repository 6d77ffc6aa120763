"""Files with a few things wrong."""

from hypothesis import strategies as st

_WORDS = [b"", b"\n", b"\r", b" ", b"\0", b"\xff", b"-1", b"0", b"9", b"nan", b"1e999", b"99999999999", b'"']


@st.composite
def damaged(draw, content, words=()):
    """The content with up to three short stretches replaced, and perhaps cut short."""
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.sampled_from(range(len(content))))
        junk = draw(st.sampled_from([*_WORDS, *words]) | st.binary(min_size=1, max_size=4))
        content = content[:at] + junk + content[at + draw(st.sampled_from([len(junk), 0, 1, 5])) :]
    return content[: draw(st.sampled_from([None, None, None, at]))]
