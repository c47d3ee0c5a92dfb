from stackers_env.board import Board
