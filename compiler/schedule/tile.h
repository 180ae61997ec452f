/* One register tile, at its place in the loops. */
#pragma once

#include "schedule/tile_shape.h"

typedef struct Tile {
    Nest nest;
    TileShape shape;
    Tuple row_counters;
    Expression *first_row, *first_column;
    Expression *columns; /* at most one vector's worth unless it is a constant */
    int rows;
    Expression *last_row;      /* where the tile may be taller than the rows are many, else NULL */
    Expression *pass, *passes; /* which of the tiles that share a panel this is, and how many there are */
} Tile;

Expression *tile_at_row(const Tile *tile, Expression *formula, Expression *row);
int tile_vectors(const Tile *tile);
/* The formula at every place of the tile, row by row. */
void tile_spread(const Tile *tile, Expression *formula, Expression **places);
void tile_accumulate(Block *block, const Tile *tile, Expression **totals);
/* Adds hints for what later tiles need: before the reduction's loops, and inside the loops over `looped`. */
void prefetch_ahead(Block *before, Block *inside, const Tile *tile, Tuple looped);
