language: ru
timezone: Europe/Moscow
