"""Everything that people look at: tables, figures and the HTML report of a fitted object."""
