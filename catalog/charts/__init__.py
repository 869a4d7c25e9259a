"""From query results to Plotly figures."""
