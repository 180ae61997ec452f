/* The other end of templates/wire.c.in. After a stream has ended early, reads give zeros and feof says so. */
#pragma once

#include "cli/parcel.h"

#include <stdio.h>

void write_number(FILE *file, uint64_t value);
void write_text(FILE *file, const char *text);
void write_elements(FILE *file, const Array *array);
void write_parcels(FILE *file, ParcelList parcels);
uint64_t read_number(FILE *file);
const char *read_text(FILE *file);
/* Gives data to an array that has its type and extents. */
void read_elements(FILE *file, Array *array);
ParcelList read_parcels(FILE *file);
/* The bits of one element on the wire, or 0 for text. */
int wire_bits(Type type);
