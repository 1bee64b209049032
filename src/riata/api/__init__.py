"""The public face of tables: it joins the workflow, which fits, to the report, which shows."""
