"""Shows pictures in a window."""

import pygame
from PIL.Image import Image


class Window:
    def __init__(self, frames_a_second: int) -> None:
        self._frames_a_second = frames_a_second
        self._clock = pygame.time.Clock()

    def show(self, picture: Image) -> None:
        pygame.display.init()
        screen = pygame.display.get_surface() or pygame.display.set_mode(picture.size)
        pygame.display.set_caption("Stackers")
        screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(self._frames_a_second)

    def close(self) -> None:
        pygame.display.quit()
