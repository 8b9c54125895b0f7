"""Small PDFs, written by hand."""


def write_pdf(file, lines, annotations="", more_pages=()):
    content = "BT /F 12 Tf 14 TL 72 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
    kids = "".join(f" {6 + 2 * at} 0 R" for at in range(len(more_pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [3 0 R{kids}] /Count {1 + len(more_pages)} >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Annots [{annotations}]"
        " /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for each in more_pages:
        objects.append(objects[2].replace("4 0 R", f"{len(objects) + 2} 0 R"))
        objects.append(f"<< /Length {len(each)} >>\nstream\n{each}\nendstream")
    size = len(objects) + 1
    data, table = "%PDF-1.4\n", f"xref\n0 {size}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(data)}\n%%EOF\n"
    file.write_bytes((data + table + trailer).encode())
    return file


def page(text):
    """The content of one of `more_pages`."""
    return f"BT /F 12 Tf 72 700 Td ({text}) Tj ET"
